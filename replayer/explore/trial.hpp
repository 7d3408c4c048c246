#pragma once

#include <memory>
#include <optional>

#include "replayer/analysis/judge.hpp"
#include "replayer/explore/plan.hpp"
#include "replayer/explore/runners.hpp"
#include "replayer/runs/points.hpp"

namespace halfdone {

using probe::Shortcuts;

// One injection, run and judged.
struct Trial {
  std::unique_ptr<RecordedRun> run;
  Way way{};
  RunRequest request;
  Shortcuts taken = 0;
  std::optional<Judgement> judgement;
  std::string why_inconclusive;  // if there is no judgement, and it is not moot
  std::vector<Effect> so_far;    // where it left the recording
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
  bool is_unknown = false;  // it left the recording, or could not be made; `failure` says which
};

// Runs injections into one process of a baseline, and their controls: offline, and live where that
// gives no answer. Threads may share one.
class Examiner {
 public:
  Examiner(Runners& runners, const RecordedRun& run, const Timeline& baseline)
      : runners_(runners), run_(run), baseline_(baseline), points_(baseline) {}

  [[nodiscard]] Trial attempt(const PlannedInjection& planned, const Question& question,
                              Shortcuts allowed);

  // Why the harm in this trial cannot be confirmed, or else nothing, and the trial is now one that
  // is fit to be its witness.
  [[nodiscard]] std::optional<std::string> doubt(const PlannedInjection& planned,
                                                 const Question& question, Trial& trial);

  [[nodiscard]] Control control(const PlannedInjection& planned, const world::Trigger& trigger,
                                Shortcuts allowed, Way first = Way::offline);

  // Runs a trial again, or with null the baseline, to describe the objects at these two events.
  [[nodiscard]] RecordedRun inspect(const Trial* trial, EventIndex first, EventIndex second);

 private:
  // What is found out about a way, each when it is first needed.
  struct Checks {
    std::once_flag asked;
    std::optional<std::string> obstacle;
    std::once_flag tried;
    std::optional<std::string> failure;  // of a run with no injection
    std::atomic<bool> has_failed = false;
    std::once_flag compared;
    std::optional<std::set<const CallLife*>>
        steady_calls;  // whose results are the same in each run
  };

  Checks& checks(Way way) { return checks_.at(static_cast<std::size_t>(way)); }
  std::optional<std::string> obstacle(Way way);
  std::optional<std::string> failure_of_first_control(Way way, ThreadId thread);
  std::optional<std::string> why_not_live(const std::string& why_not_offline, ThreadId thread);
  const std::optional<std::set<const CallLife*>>& steady_calls(Way way, ThreadId thread);

  [[nodiscard]] RunRequest request_for(const PlannedInjection& planned,
                                       const world::Trigger& trigger, Shortcuts allowed) const;
  Trial attempt_on(Way way, const PlannedInjection& planned, const Question& question,
                   Shortcuts allowed);
  Trial attempt_once(Way way, const PlannedInjection& planned, Question question,
                     Shortcuts allowed);
  Control control_on(Way way, const RunRequest& request);
  [[nodiscard]] std::vector<Effect> effects_so_far(const Trial& trial,
                                                   const Question& question) const;
  // Null, with the cause in `why`, if the run tells nothing.
  const RecordedProcess* target_in(const RecordedRun& run, std::string& why) const;

  Runners& runners_;
  const RecordedRun& run_;
  const Timeline& baseline_;
  Points points_;
  std::array<Checks, 2> checks_;
};

}  // namespace halfdone
