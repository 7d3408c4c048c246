#include "replayer/explore/trial.hpp"

#include <fmt/core.h>

#include "replayer/runs/runs.hpp"

namespace halfdone {
namespace {

constexpr Shortcuts kEndings = probe::kTestRunnersEnd | probe::kFinalization;
constexpr int kLiveAttempts = 3;
constexpr std::string_view kNotReached = "the boundary was not reached";

bool is_answered(const Trial& trial) { return trial.judgement || trial.moot; }

bool shows_harm(const Trial& trial) {
  return trial.judgement && trial.judgement->kind == Judgement::Kind::harm;
}

std::optional<std::string> replay_difference(const Trial& trial) {
  const ProcessId process = trial.judgement->finding.process;
  RecordedRun replayed;
  const Ending ending = replay_quietly(*trial.run, process, {.outcome_only = true}, replayed);
  if (auto divergence = departure_of(replayed)) {
    return divergence;
  }
  if (ending != trial.run->processes.at(process).process.ending) {
    return "it ends in another way";
  }
  return std::nullopt;
}

}  // namespace

const RecordedProcess* Examiner::target_in(const RecordedRun& run, std::string& why) const {
  for (const Notice& notice : run.notices()) {
    if (notice.kind == NoticeKind::refused || notice.kind == NoticeKind::divergence) {
      why =
          (notice.kind == NoticeKind::refused ? "" : "the run left the recording: ") + notice.text;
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

std::optional<std::string> Examiner::obstacle(Way way) {
  Checks& known = checks(way);
  std::call_once(known.asked,
                 [&] { known.obstacle = runners_.obstacle(way, baseline_.process().id); });
  return known.has_failed ? known.failure : known.obstacle;
}

std::optional<std::string> Examiner::failure_of_first_control(Way way, ThreadId thread) {
  Checks& known = checks(way);
  const auto turn = runners_.take_turn(way);  // first, or two threads could wait for each other
  std::call_once(known.tried, [&] {
    RunRequest request = request_for({.thread = thread}, {}, kEndings);
    request.errand.takeover = world::Takeover::atPoint;
    const Control first = control_on(way, request);
    if (first.failure && !first.is_unknown) {
      known.failure = fmt::format("{} fails when it is run {} with no injection: {}",
                                  baseline_.test().empty() ? "the program" : baseline_.test(),
                                  way == Way::live ? "again" : "offline", *first.failure);
    } else if (first.is_unknown && std::ranges::none_of(first.run->processes, [](const auto& one) {
                 return one.second.process.modelledFrom.has_value();
               })) {
      known.failure =
          "the recording does not replay here: " + departure_of(*first.run).value_or("");
    }
    known.has_failed = known.failure.has_value();
  });
  return known.failure;
}

std::optional<std::string> Examiner::why_not_live(const std::string& why_not_offline,
                                                  ThreadId thread) {
  if (runners_.must_stop()) {
    return "the run did not settle";
  }
  std::optional<std::string> why = obstacle(Way::live);
  why = why ? why : failure_of_first_control(Way::live, thread);
  return why && !why_not_offline.empty() ? fmt::format("{}; {}", why_not_offline, *why) : why;
}

const std::optional<std::set<const CallLife*>>& Examiner::steady_calls(Way way, ThreadId thread) {
  Checks& known = checks(way);
  std::call_once(known.compared, [&] {
    RunRequest request = request_for({.thread = thread}, {}, kEndings);
    request.errand.takeover = world::Takeover::afresh;
    const Control control = control_on(way, request);
    if (control.failure) {
      return;
    }
    const std::deque<CallLife>& again = control.timeline->calls;
    known.steady_calls.emplace();
    for (std::size_t index = 0; index < std::min(baseline_.calls.size(), again.size()); ++index) {
      const CallLife& call = baseline_.calls[index];
      if (call.site == again[index].site &&
          call.result.fingerprint == again[index].result.fingerprint) {
        known.steady_calls->insert(&call);
      }
    }
  });
  return known.steady_calls;
}

RunRequest Examiner::request_for(const PlannedInjection& planned, const world::Trigger& trigger,
                                 Shortcuts allowed) const {
  return {baseline_.process().id,

          {.thread = planned.thread,
           .trigger = trigger,
           .point = points_.before(trigger, planned.position),
           .allowed = allowed}};
}

Trial Examiner::attempt_once(Way way, const PlannedInjection& planned, Question question,
                             Shortcuts allowed) {
  RunRequest request = request_for(planned, planned.trigger, allowed);
  request.injection = planned.injection;
  request.errand.trigger.may_starve = planned.injection.cause == Cause::cancel &&
                                      !planned.injection.restart && !question.absence.tolerated;
  RunResult result = runners_.run(way, request);
  Trial trial{.run = std::make_unique<RecordedRun>(std::move(result.run)),
              .way = way,
              .request = request,
              .taken = result.taken,
              .surely_waits = result.surely_waits};
  const RecordedProcess* target = target_in(*trial.run, trial.why_inconclusive);
  if (target == nullptr) {
    return trial;
  }
  const Timeline injected(*trial.run, *target);
  const Ending& ending = trial.run->run.ending;
  question.result_is_stable = true;
  trial.judgement = judge(injected, ending, baseline_, question);
  if (trial.judgement && trial.judgement->rests_on_owners &&
      (trial.taken & probe::kOwnerSearch) != 0) {
    return attempt_once(way, planned, question, allowed & ~probe::kOwnerSearch);
  }
  if (trial.judgement && trial.judgement->rests_on_result) {
    const auto& steady = steady_calls(way, planned.thread);
    if (!steady) {
      trial.judgement.reset();
      trial.why_inconclusive = "the call gave another result, and may do so in any run";
      return trial;
    }
    question.result_is_stable = steady->contains(planned.call);
    trial.judgement = judge(injected, ending, baseline_, question);
  }
  if (trial.judgement && !baseline_.test().empty()) {
    trial.judgement->finding.circumstance += "\nin the test " + baseline_.test();
  }
  const world::Stall& stall = planned.trigger.stall;
  if (!trial.judgement && result.reached &&
      (planned.injection.moment == Moment::partial || stall.of != world::Stall::Of::nothing)) {
    trial.moot = true;
    trial.fails_when_split = planned.injection.cut != 0 && stall.passed == 0 &&
                             find_outcome(injected, ending, baseline_).is_bad();
  } else if (!trial.judgement) {
    trial.why_inconclusive = kNotReached;
  }
  return trial;
}

// A live run is tried again if it misses its boundary.
Trial Examiner::attempt_on(Way way, const PlannedInjection& planned, const Question& question,
                           Shortcuts allowed) {
  const auto turn = runners_.take_turn(way);
  Trial trial = attempt_once(way, planned, question, allowed);
  for (int attempts = 1;
       way == Way::live && attempts < kLiveAttempts && trial.why_inconclusive == kNotReached;
       ++attempts) {
    trial = attempt_once(way, planned, question, allowed);
  }
  return trial;
}

Trial Examiner::attempt(const PlannedInjection& planned, const Question& question,
                        Shortcuts allowed) {
  Trial trial;
  std::optional<std::string> why = obstacle(Way::offline);
  if (!why) {
    // The control comes second, so that other threads need not wait for it to start up.
    trial = attempt_on(Way::offline, planned, question, allowed);
    why = failure_of_first_control(Way::offline, planned.thread);
  }
  if (why) {
    trial = {.why_inconclusive = *why};
  } else if (is_answered(trial)) {
    return trial;
  }
  if (auto neither = why_not_live(trial.why_inconclusive, planned.thread)) {
    trial.why_inconclusive = std::move(*neither);
    trial.so_far = effects_so_far(trial, question);
    return trial;
  }
  return attempt_on(Way::live, planned, question, allowed);
}

std::vector<Effect> Examiner::effects_so_far(const Trial& trial, const Question& question) const {
  const RecordedProcess* target = trial.run && departure_of(*trial.run)
                                      ? trial.run->with_lineage(baseline_.process().lineage)
                                      : nullptr;
  return target != nullptr ? effects_cut_off(Timeline(*trial.run, *target), baseline_, question)
                           : std::vector<Effect>();
}

// The control comes before the second run, so that this one cannot fail of what earlier runs left
// on a server.
std::optional<std::string> Examiner::doubt(const PlannedInjection& planned,
                                           const Question& question, Trial& trial) {
  const auto turn = runners_.take_turn(trial.way);
  const std::string harm = trial.judgement->outcome.lines.empty()
                               ? trial.judgement->finding.kind
                               : trial.judgement->outcome.lines.front();
  world::Trigger delay =
      planned.injection.cause != Cause::hold ? planned.control() : world::Trigger{};
  delay.stall.lasts = trial.surely_waits;
  const Control calm = control(planned, delay, trial.taken & ~probe::kLongStall, trial.way);
  if (calm.failure) {
    return calm.is_unknown
               ? fmt::format("it went wrong ({}), but for its control {}", harm, *calm.failure)
               : fmt::format("the same delay goes wrong with no cancellation: {}", *calm.failure);
  }
  // A peer's timing may hide a real bug once.
  const Shortcuts allowed = trial.taken & probe::kOtherTests;
  Trial again = attempt_on(trial.way, planned, question, allowed);
  if (!shows_harm(again) && trial.way == Way::live) {
    again = attempt_on(trial.way, planned, question, allowed);
  }
  if (!shows_harm(again)) {
    return fmt::format("it went wrong once, and not again: {}", harm);
  }
  if (const auto difference = replay_difference(again)) {
    return fmt::format("it went wrong ({}), but its replay differs: {}", harm, *difference);
  }
  trial = std::move(again);
  return std::nullopt;
}

Control Examiner::control(const PlannedInjection& planned, const world::Trigger& trigger,
                          Shortcuts allowed, Way first) {
  const RunRequest request = request_for(planned, trigger, allowed);
  std::optional<std::string> why = first == Way::live ? std::string() : obstacle(Way::offline);
  why = why ? why : failure_of_first_control(Way::offline, planned.thread);
  if (!why) {
    Control control = control_on(Way::offline, request);
    if (!control.is_unknown) {
      return control;
    }
    why = control.failure;
  }
  if (auto neither = why_not_live(why.value_or(""), planned.thread)) {
    return {.failure = std::move(neither), .is_unknown = true};
  }
  return control_on(Way::live, request);
}

RecordedRun Examiner::inspect(const Trial* trial, EventIndex first, EventIndex second) {
  const RecordedRun& run = trial != nullptr ? *trial->run : run_;
  const ProcessId process =
      trial != nullptr ? trial->judgement->moments.process : baseline_.process().id;
  const EventList& events = run.processes.at(process).events;
  RecordedRun again;
  if (first >= second || second >= events.size()) {
    return again;
  }
  world::Inspections inspections{};
  std::uint64_t observed = 0;
  for (EventIndex at = 0; at <= second; ++at) {
    observed += events[at].kind >= EventKind::taskStart ? 1 : 0;
    inspections[at <= first ? 0 : 1] = observed;
  }
  // An offline run goes the same way again, and a fork of a snapshot is quicker than a replay.
  if (trial != nullptr ? trial->way == Way::live : obstacle(Way::offline).has_value()) {
    replay_quietly(run, process, {.inspections = inspections}, again);
    return again;
  }
  RunRequest request = trial != nullptr ? trial->request : RunRequest{process};
  request.errand.inspections = inspections;
  const world::Point before = points_.before(first);
  request.errand.point = trial != nullptr ? std::min(request.errand.point, before) : before;
  return runners_.run(Way::offline, request).run;
}

Control Examiner::control_on(Way way, const RunRequest& request) {
  const auto turn = runners_.take_turn(way);
  Control control{std::make_unique<RecordedRun>(runners_.run(way, request).run)};
  std::string why;
  const RecordedProcess* target = target_in(*control.run, why);
  if (target == nullptr) {
    control.failure = why;
    control.is_unknown = way == Way::offline && departure_of(*control.run);
    return control;
  }
  const Outcome outcome = find_outcome(control.timeline.emplace(*control.run, *target),
                                       control.run->run.ending, baseline_, false);
  control.failure = outcome.is_bad() ? std::optional(outcome.lines.front()) : std::nullopt;
  return control;
}

}  // namespace halfdone
