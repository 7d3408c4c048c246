#include "replayer/explore/trial.hpp"

#include <fmt/core.h>

#include "replayer/runs/relaunch.hpp"

namespace halfdone {
namespace {

constexpr int kAttempts = 3;
constexpr std::string_view kNotReached = "the boundary was not reached";

}  // namespace

const RecordedProcess* Examiner::target_in(const RecordedRun& run, std::string& why) const {
  for (const Notice& notice : run.notices()) {
    if (notice.kind == NoticeKind::refused) {
      why = notice.text;
      return nullptr;
    }
  }
  const RecordedProcess* target = run.with_lineage(baseline_.process().lineage);
  if (run.run.ending.how == Ending::How::stopped || target == nullptr) {
    why =
        target == nullptr ? "the command did not start the same process" : "the run did not settle";
    return nullptr;
  }
  return target;
}

Trial Examiner::attempt_once(const PlannedInjection& planned, const Absence& absence) const {
  world::Trigger trigger = planned.trigger;
  trigger.may_starve = planned.injection.cause == Cause::cancel && !absence.tolerated;
  LiveRunner::Result result =
      runner_.run(baseline_.process().id, planned.thread, trigger, planned.injection);
  Trial trial{.run = std::make_unique<RecordedRun>(std::move(result.run))};
  const RecordedProcess* target = target_in(*trial.run, trial.why_inconclusive);
  if (target == nullptr) {
    return trial;
  }
  const Timeline injected(*trial.run, *target);
  const Ending& ending = trial.run->run.ending;
  trial.judgement = judge(injected, ending, baseline_, planned.injection, absence);
  if (!trial.judgement && result.reached && planned.injection.moment == Moment::partial) {
    trial.moot = true;
    trial.fails_when_split = find_outcome(injected, ending, baseline_).is_bad();
  } else if (!trial.judgement) {
    trial.why_inconclusive = kNotReached;
  }
  return trial;
}

Trial Examiner::attempt(const PlannedInjection& planned, const Absence& absence) const {
  Trial trial = attempt_once(planned, absence);
  for (int attempts = 1; attempts < kAttempts && trial.why_inconclusive == kNotReached;
       ++attempts) {
    trial = attempt_once(planned, absence);
  }
  return trial;
}

std::optional<std::string> Examiner::doubt(const PlannedInjection& planned, const Absence& absence,
                                           const Trial& trial) const {
  // A peer's timing may hide a real bug once.
  bool recurs = false;
  for (int attempts = 1; attempts < kAttempts && !recurs; ++attempts) {
    const Trial again = attempt(planned, absence);
    recurs = again.judgement && again.judgement->kind == Judgement::Kind::harm;
  }
  const std::string& harm = trial.judgement->outcome.lines.front();
  if (!recurs) {
    return fmt::format("it went wrong once, and not again: {}", harm);
  }
  if (const auto failure = control_failure(planned.thread, planned.control())) {
    return fmt::format("the same delay goes wrong with no cancellation: {}", *failure);
  }
  if (const auto difference = replay_difference(trial)) {
    return fmt::format("it went wrong ({}), but its replay differs: {}", harm, *difference);
  }
  return std::nullopt;
}

std::optional<std::string> Examiner::control_failure(ThreadId thread,
                                                     const world::Trigger& trigger) const {
  const RecordedRun run = runner_.run(baseline_.process().id, thread, trigger, std::nullopt).run;
  std::string why;
  const RecordedProcess* target = target_in(run, why);
  if (target == nullptr) {
    return why;
  }
  const Outcome outcome = find_outcome(Timeline(run, *target), run.run.ending, baseline_);
  return outcome.is_bad() ? std::optional(outcome.lines.front()) : std::nullopt;
}

std::optional<std::string> Examiner::replay_difference(const Trial& trial) const {
  const ProcessId process = trial.judgement->finding.process;
  Launch launch = replay_launch(*trial.run, process);
  launch.standard_streams.fill(nowhere());
  launch.stop_at = std::chrono::steady_clock::now() + std::chrono::seconds(30) +
                   std::chrono::nanoseconds(10 * trial.run->run.duration);
  RecordedRun replayed;
  const Ending ending = replay(launch, false, *trial.run, process, true, replayed);
  for (const Notice& notice : replayed.notices()) {
    if (notice.kind == NoticeKind::divergence) {
      return notice.text;
    }
  }
  if (ending != trial.run->processes.at(process).process.ending) {
    return "it ends in another way";
  }
  return std::nullopt;
}

}  // namespace halfdone
