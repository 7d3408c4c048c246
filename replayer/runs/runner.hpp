#pragma once

#include <map>
#include <mutex>
#include <set>

#include "replayer/runs/fork_server.hpp"

namespace halfdone {

struct RunRequest {
  ProcessId process = 0;  // of the baseline
  world::Errand errand;
  std::optional<Injection> injection;
};

// Runs a baseline again, with a trigger. Threads may share one.
class Runner {
 public:
  virtual ~Runner() = default;

  RunResult run(RunRequest request);

 protected:
  Runner(const RecordedRun& baseline, Launch launch);

  virtual RunResult run_once(const RunRequest& request) = 0;
  // The runs that can share a log and its snapshots have the same.
  using Target = std::pair<ProcessId, ThreadId>;
  [[nodiscard]] virtual Target target_of(const RunRequest& request) const = 0;
  virtual void write_log(const std::filesystem::path& path, const RunRequest& request) const = 0;

  // This thread's, or null if it has none for that process.
  std::unique_ptr<ForkServer>& server_for(const RunRequest& request);
  std::unique_ptr<Stage> stage_for(world::Mode mode, const RunRequest& request,
                                   const std::set<std::string>& outside);
  RunResult run_on(ForkServer& server, Launch launch, const RunRequest& request) const;

  [[nodiscard]] const RecordedRun& baseline() const { return baseline_; }
  [[nodiscard]] const Launch& launch() const { return launch_; }
  // What a snapshot has printed would be seen only once.
  [[nodiscard]] bool is_quiet() const;

 private:
  struct Prepared {
    std::filesystem::path log;
    world::Patience patience;
  };

  const RecordedRun& baseline_;
  Launch launch_;
  Scratch logs_;
  std::mutex mutex_;
  std::map<Target, Prepared> prepared_;
  std::map<pid_t, std::pair<Target, std::unique_ptr<ForkServer>>> servers_;
};

// What the run read of it.
std::string standard_input_of(const RecordedRun& run);

}  // namespace halfdone
