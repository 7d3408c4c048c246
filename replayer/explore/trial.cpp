#include "replayer/explore/trial.hpp"

#include <fmt/core.h>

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

Trial Examiner::attempt_once(const PlannedInjection& planned, const Question& question) const {
  world::Trigger trigger = planned.trigger;
  trigger.may_starve = planned.injection.cause == Cause::cancel && !planned.injection.restart &&
                       !question.absence.tolerated;
  LiveRunner::Result result =
      runner_.run(baseline_.process().id, planned.thread, trigger, planned.injection);
  Trial trial{.run = std::make_unique<RecordedRun>(std::move(result.run)),
              .surely_waits = result.surely_waits};
  const RecordedProcess* target = target_in(*trial.run, trial.why_inconclusive);
  if (target == nullptr) {
    return trial;
  }
  const Timeline injected(*trial.run, *target);
  const Ending& ending = trial.run->run.ending;
  trial.judgement = judge(injected, ending, baseline_, question);
  if (trial.judgement && !injected.test().empty()) {
    trial.judgement->finding.circumstance += "\nin the test " + baseline_.test();
  }
  if (!trial.judgement && result.reached &&
      (planned.injection.moment == Moment::partial ||
       trigger.stall.of != world::Stall::Of::nothing)) {
    trial.moot = true;
    trial.fails_when_split = planned.injection.cut != 0 && trigger.stall.passed == 0 &&
                             find_outcome(injected, ending, baseline_).is_bad();
  } else if (!trial.judgement) {
    trial.why_inconclusive = kNotReached;
  }
  return trial;
}

Trial Examiner::attempt(const PlannedInjection& planned, const Question& question) const {
  Trial trial = attempt_once(planned, question);
  for (int attempts = 1; attempts < kAttempts && trial.why_inconclusive == kNotReached;
       ++attempts) {
    trial = attempt_once(planned, question);
  }
  return trial;
}

std::optional<std::string> Examiner::doubt(const PlannedInjection& planned,
                                           const Question& question, const Trial& trial) const {
  // A peer's timing may hide a real bug once.
  bool recurs = false;
  for (int attempts = 1; attempts < kAttempts && !recurs; ++attempts) {
    const Trial again = attempt(planned, question);
    recurs = again.judgement && again.judgement->kind == Judgement::Kind::harm;
  }
  const std::string& harm = trial.judgement->outcome.lines.empty()
                                ? trial.judgement->finding.kind
                                : trial.judgement->outcome.lines.front();
  if (!recurs) {
    return fmt::format("it went wrong once, and not again: {}", harm);
  }
  world::Trigger delay = planned.control();
  delay.stall.lasts = trial.surely_waits;
  if (const auto failure = planned.injection.cause != Cause::hold
                               ? control(planned.thread, delay).failure
                               : std::nullopt) {
    return fmt::format("the same delay goes wrong with no cancellation: {}", *failure);
  }
  if (const auto difference = replay_difference(trial)) {
    return fmt::format("it went wrong ({}), but its replay differs: {}", harm, *difference);
  }
  return std::nullopt;
}

Control Examiner::control(ThreadId thread, const world::Trigger& trigger) const {
  Control control{std::make_unique<RecordedRun>(
      runner_.run(baseline_.process().id, thread, trigger, std::nullopt).run)};
  std::string why;
  const RecordedProcess* target = target_in(*control.run, why);
  if (target == nullptr) {
    control.failure = why;
    return control;
  }
  const Outcome outcome = find_outcome(control.timeline.emplace(*control.run, *target),
                                       control.run->run.ending, baseline_, false);
  control.failure = outcome.is_bad() ? std::optional(outcome.lines.front()) : std::nullopt;
  return control;
}

std::optional<std::string> Examiner::replay_difference(const Trial& trial) {
  const ProcessId process = trial.judgement->finding.process;
  RecordedRun replayed;
  const Ending ending = replay_quietly(*trial.run, process, {.outcome_only = true}, replayed);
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
