#pragma once

#include <memory>
#include <optional>

#include "replayer/analysis/judge.hpp"
#include "replayer/explore/plan.hpp"
#include "replayer/runs/runs.hpp"

namespace halfdone {

// One injection, run and judged.
struct Trial {
  std::unique_ptr<RecordedRun> run;
  std::optional<Judgement> judgement;
  std::string why_inconclusive;  // if there is no judgement, and it is not moot
  // The operation finished with the part that it was given, or no deadline came, so the boundary is
  // none.
  bool moot = false;
  bool fails_when_split = false;
  Nanoseconds surely_waits = 0;
};

// A run that cancels nothing.
struct Control {
  std::unique_ptr<RecordedRun> run;
  std::optional<Timeline> timeline;  // unless the run tells nothing
  std::optional<std::string> failure;
};

// Runs injections into one process of a baseline, and their controls.
class Examiner {
 public:
  Examiner(LiveRunner& runner, const Timeline& baseline) : runner_(runner), baseline_(baseline) {}

  // Tries again if the run misses its boundary.
  [[nodiscard]] Trial attempt(const PlannedInjection& planned, const Question& question) const;

  // Why the harm in this trial cannot be confirmed, or nothing if it can.
  [[nodiscard]] std::optional<std::string> doubt(const PlannedInjection& planned,
                                                 const Question& question,
                                                 const Trial& trial) const;

  [[nodiscard]] Control control(ThreadId thread, const world::Trigger& trigger) const;

  [[nodiscard]] const LiveRunner& runner() const { return runner_; }

 private:
  [[nodiscard]] Trial attempt_once(const PlannedInjection& planned, const Question& question) const;
  [[nodiscard]] static std::optional<std::string> replay_difference(const Trial& trial);
  // Null, with the cause in `why`, if the run tells nothing.
  const RecordedProcess* target_in(const RecordedRun& run, std::string& why) const;

  LiveRunner& runner_;
  const Timeline& baseline_;
};

}  // namespace halfdone
