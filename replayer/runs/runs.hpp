#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "recorder/launch/launch.hpp"
#include "recorder/launch/scratch.hpp"
#include "replayer/runs/fork_server.hpp"
#include "replayer/runs/sandbox.hpp"
#include "replayer/world/brief.hpp"

// The four ways in which halfdone runs a program.
namespace halfdone {

Run record(const Launch& launch, RunSink& sink);

// As `record`, but with file changes kept in a scratch folder, so that every run that follows
// starts from the same files.
Run record_baseline(Launch launch, const Survey& survey, RunSink& sink);

struct ReplayOptions {
  bool launched = false;         // the command may be a launcher that starts the process
  bool outcome_only = false;     // its events are not wanted
  std::optional<Survey> survey;  // in place of the recorded one
  decltype(world::Brief::snapshots) snapshots{};
};

// Replays one process of `recorded`, and returns how it ended.
Ending replay(Launch launch, const RecordedRun& recorded, ProcessId process,
              const ReplayOptions& options, RecordedRun& result);

// With the recorded command, no output, and a time limit.
Ending replay_quietly(const RecordedRun& recorded, ProcessId process, const ReplayOptions& options,
                      RecordedRun& result);

// The same run with what this survey gathers, by replaying each process that has tasks. Throws if
// one cannot be replayed.
RecordedRun resurvey(RecordedRun recorded, const Survey& survey);

// A descriptor of /dev/null.
int nowhere();

// Runs a baseline's command again, steered along it. Threads may share one.
class LiveRunner {
 public:
  struct Result {
    RecordedRun run;
    bool reached = false;
    Nanoseconds stalled_for = 0;
    Nanoseconds surely_waits = 0;  // how long a control may stall
  };

  // A process that was launched is started alone: by its own command, unless `launch` has the
  // user's.
  LiveRunner(const RecordedRun& baseline, Launch launch, bool is_users_command = false);

  Result run(ProcessId process, ThreadId thread, world::Trigger trigger,
             const std::optional<Injection>& injection);

  [[nodiscard]] const Peers& peers() const { return peers_; }
  [[nodiscard]] const Launch& launch() const { return launch_; }

 private:
  // Each of halfdone's threads has its own.
  struct Forks {
    std::pair<ProcessId, ThreadId> target;
    bool are_possible = false;
    std::unique_ptr<ForkServer> server;
  };

  Forks& forks_for(ProcessId process, ThreadId thread);
  std::unique_ptr<Stage> stage_for(ProcessId process, ThreadId thread);
  Result run_once(ProcessId process, ThreadId thread, const world::Trigger& trigger,
                  const std::optional<Injection>& injection);
  [[nodiscard]] Launch launch_for(ProcessId process) const;
  std::filesystem::path steering_log(ProcessId process, ThreadId thread);
  [[nodiscard]] Descriptor recorded_input() const;

  const RecordedRun& baseline_;
  Launch launch_;
  bool is_users_command_;
  Peers peers_;
  Ruleset ports_;
  std::string input_;
  Scratch logs_;
  std::mutex mutex_;
  std::map<std::pair<ProcessId, ThreadId>, std::filesystem::path> log_paths_;
  std::map<ProcessId, world::Patience> patience_;
  std::map<pid_t, Forks> forks_;
};

}  // namespace halfdone
