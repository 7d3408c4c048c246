#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "recorder/launch/launch.hpp"
#include "recorder/launch/scratch.hpp"
#include "replayer/runs/sandbox.hpp"
#include "replayer/world/brief.hpp"

// The four ways in which halfdone runs a program.
namespace halfdone {

Run record(const Launch& launch, RunSink& sink);

// As `record`, but with file changes kept in a scratch folder, so that every run that follows
// starts from the same files.
Run record_baseline(Launch launch, RunSink& sink);

// Replays one process of `recorded`. If `launched` is true, the command may be a launcher that
// starts it. Returns how that process ended.
Ending replay(Launch launch, bool launched, const RecordedRun& recorded, ProcessId process,
              bool outcome_only, RecordedRun& result);

// A descriptor of /dev/null.
int nowhere();

// Runs a baseline's command again, steered along it. Threads may share one.
class LiveRunner {
 public:
  struct Result {
    RecordedRun run;
    bool reached = false;
  };

  LiveRunner(const RecordedRun& baseline, Launch launch);

  Result run(ProcessId process, ThreadId thread, const world::Trigger& trigger,
             const std::optional<Injection>& injection);

  [[nodiscard]] const Peers& peers() const { return peers_; }
  [[nodiscard]] const Launch& launch() const { return launch_; }

 private:
  std::filesystem::path steering_log(ProcessId process, ThreadId thread);
  [[nodiscard]] Descriptor recorded_input() const;

  const RecordedRun& baseline_;
  Launch launch_;
  Peers peers_;
  Ruleset ports_;
  std::string input_;
  Scratch logs_;
  std::mutex mutex_;
  std::map<std::pair<ProcessId, ThreadId>, std::filesystem::path> log_paths_;
  std::map<ProcessId, world::Patience> patience_;
};

}  // namespace halfdone
