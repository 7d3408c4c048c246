#pragma once

#include <optional>

#include "recorder/launch/launch.hpp"
#include "replayer/world/brief.hpp"

// Runs with no injection of their own: see runner.hpp for the others.
namespace halfdone {

Run record(const Launch& launch, RunSink& sink);

// As `record`, but with file changes kept in a scratch folder, so that every run that follows
// starts from the same files.
Run record_baseline(Launch launch, const Survey& survey, RunSink& sink);

struct ReplayOptions {
  bool launched = false;         // the command may be a launcher that starts the process
  bool outcome_only = false;     // its events are not wanted
  std::optional<Survey> survey;  // in place of the recorded one
  world::Inspections inspections{};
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

// Many times what that run took.
std::chrono::steady_clock::time_point time_limit_beside(const Run& run);

}  // namespace halfdone
