#include "replayer/analysis/judge.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "replayer/analysis/acknowledgment.hpp"
#include "replayer/analysis/stall.hpp"
#include "replayer/analysis/surfacing.hpp"
#include "replayer/analysis/text.hpp"

namespace halfdone {
namespace {

constexpr std::size_t kMostEffects = 24;

std::string describe_circumstance(const Operation& operation, const Timeline& injected,
                                  const Injection& injection) {
  std::string text = "by a cancel of its task";
  if (const CallLife* call = operation.restarted) {
    text = fmt::format("by a cancel of {}",
                       injected.is_runtimes(*call) || call->name() == "the_call_under_test"
                           ? "the call under test"
                           : "this call of " + short_name(call->name()));
  } else if (operation.cause == Cause::hold) {
    return "by the program's own cancel, which came while the task was held there";
  } else if (operation.stall) {
    const std::string length = describe_duration(operation.stall->lasted);
    text = operation.landing.empty()      ? "held for " + length + ", until a timer fired"
           : operation.stall->was_aborted ? "by a cancel of the program's own, " + length + " later"
                                          : "by a deadline of its own, " + length + " later";
  } else if (const TimerLife* timer = operation.deadline) {
    const std::string length = describe_duration(timer->deadline - timer->set_time);
    text = timer->sleep ? fmt::format("once a rival's {} sleep ended", length)
                        : fmt::format("by its own {} timeout", length);
  }
  if (operation.stall && operation.stall->is_elsewhere && !operation.landing.empty()) {
    text += fmt::format(",\nhaving waited for {}, which was held up",
                        injected.site(operation.anchor->stack));
  }
  text += injection.moment == Moment::partial
              ? fmt::format(", after only {} of a transfer", count_of(injection.cut, "byte"))
          : injection.moment == Moment::ready ? ", when it was ready to resume"
                                              : ", while what it awaited was pending";
  if (injection.moment == Moment::ready && injection.cut != 0) {
    text += fmt::format(", after a first part of {}", count_of(injection.cut, "byte"));
  }
  if (injection.late) {
    text += "; the rest came late";
  }
  if (operation.afresh != nullptr) {
    text += "\nthe call was then made afresh, with the same arguments";
  }
  if (injected.injections.size() > 1 && !operation.stall) {
    const EventIndex again = injected.injections[1];
    const TaskLife* task = injected.task(injected.events()[again].subject);
    const std::vector<Frame> frames =
        task != nullptr ? injected.frames(task->suspension_by(again).stack) : std::vector<Frame>();
    const auto own = std::ranges::find_if(
        frames, [](const Frame& frame) { return frame.origin != Origin::runtime; });
    text += "\nand again in its clean-up";
    if (own != frames.end()) {
      text += ", at " + describe_place(*own, injected.process().command.directory);
    }
  }
  return text;
}

// Weighs one operation's ledger against how its run went.
class Judge {
 public:
  Judge(const Operation& operation, const Timeline& injected, const Timeline& baseline,
        const Question& question, Outcome outcome)
      : operation_(operation),
        injected_(injected),
        baseline_(baseline),
        question_(question),
        outcome_(std::move(outcome)),
        ledger_(take_ledger(operation, injected, baseline)) {}

  Judgement judge() && {
    Judgement judgement{.moments = {injected_.process().id, waits().back()->task, operation_.began,
                                    operation_.over, operation_.whole},
                        .went_on = operation_.went_on,
                        .is_absent = is_absent(),
                        .rests_on_owners = std::ranges::any_of(ledger_, &Entry::found_no_owner),
                        .stall = operation_.stall,
                        .cleanup_boundaries = operation_.cleanup_boundaries};
    const bool shutting_down = began_in_shutdown();
    if (injected_.process().native && operation_.restarted == nullptr &&
        is_surfacing(outcome_, operation_, injected_, has_met_leak())) {
      outcome_ = {Outcome::Kind::surfaced};
    }
    if (!shutting_down && outcome_.kind == Outcome::Kind::passed) {
      note_wrong_result();
      judgement.rests_on_result = outcome_.is_bad();
    }
    const std::optional<std::string> excuse =
        shutting_down                              ? "the cancellation began during shutdown"
        : outcome_.is_bad()                        ? excuse_for_failure()
        : outcome_.kind == Outcome::Kind::surfaced ? "the cancellation surfaced"
                                                   : "";
    judgement.rests_on_absence = !shutting_down && rests_on_absence(excuse.has_value());
    if (!excuse) {
      judgement.kind = Judgement::Kind::harm;
    } else {
      overrule_leaks();
      judgement.kind = shutting_down ? Judgement::Kind::clean : weigh_leaks();
      judgement.reason = judgement.kind == Judgement::Kind::clean ? *excuse : "";
    }
    judgement.finding = describe();
    if (judgement.kind == Judgement::Kind::clean) {
      judgement.finding.kind.clear();
    }
    ledger_.resize(std::min(ledger_.size(), kMostEffects));
    std::ranges::transform(ledger_, std::back_inserter(judgement.effects), &Entry::effect);
    std::ranges::transform(operation_.cut_calls, std::back_inserter(judgement.cut_functions),
                           &CallLife::name);
    judgement.outcome = std::move(outcome_);
    apply_suppressions(judgement, injected_, waits());
    return judgement;
  }

 private:
  [[nodiscard]] std::vector<const Suspension*> waits() const {
    return operation_.landing.empty() ? std::vector{operation_.anchor} : operation_.landing;
  }
  // A request to stop may come before a task's first step, and still let it run.
  [[nodiscard]] bool is_absent() const {
    const TaskLife& task = *injected_.task(operation_.anchor->task);
    return operation_.anchor->at == task.started() &&
           (!task.task.hasCanceller || task.suspensions.size() == 1);
  }

  [[nodiscard]] bool is_named() const {
    return operation_.restarted != nullptr &&
           operation_.restarted->has(roles_of(Role::restartable));
  }
  [[nodiscard]] bool is_met(const Entry& entry) const {
    return entry.has_leaked() && entry.effect.metAt && *entry.effect.metAt < outcome_.at;
  }
  [[nodiscard]] bool has_met_leak() const {
    return std::ranges::any_of(ledger_, [&](const Entry& entry) { return is_met(entry); });
  }

  [[nodiscard]] bool binds_others() const {
    return std::ranges::any_of(
        ledger_, [&](const Entry& entry) { return is_met(entry) && entry.binds_others; });
  }

  // The baseline's tasks that a cancel of the program's own could have reached at this point.
  [[nodiscard]] std::vector<const TaskLife*> cancellable_here() const {
    std::vector<const TaskLife*> found;
    for (const Suspension* wait : operation_.landing) {
      const TaskLife* task = baseline_.counterpart(injected_, wait->task);
      if (task != nullptr && std::ranges::any_of(task->suspensions, [&](const Suspension& same) {
            return same.site == wait->site && same.occurrence == wait->occurrence &&
                   same.resumed > task->cancellable_from;
          })) {
        found.push_back(task);
      }
    }
    return found;
  }

  [[nodiscard]] bool has_agreed() const {
    return !operation_.forced || operation_.restarted != nullptr || !cancellable_here().empty();
  }

  static bool is_in_shutdown(const Timeline& run, TaskId task, EventIndex at) {
    for (const TaskLife* life = run.task(task); life != nullptr;
         life = run.task(life->task.parent)) {
      if (life->shutdown_from < at) {
        return true;
      }
    }
    const CallLife* call = run.call_at(task, at);
    while (call != nullptr && !call->has(roles_of(Role::cleanup))) {
      call = call->outer;
    }
    return run.told_to_end < at || call != nullptr;
  }

  // An injected cancel stands for the program's own, so it is that one's beginning that counts.
  [[nodiscard]] bool began_in_shutdown() const {
    if (operation_.restarted == nullptr &&
        is_in_shutdown(injected_, operation_.anchor->task, injected_.injections.front())) {
      return true;
    }
    const std::vector<const TaskLife*> tasks = cancellable_here();
    return operation_.forced && operation_.restarted == nullptr && !tasks.empty() &&
           is_in_shutdown(baseline_, tasks.front()->canceller, tasks.front()->cancel_made);
  }

  // Where nobody named the call, another result may be as good, unless a leak accounts for it.
  void note_wrong_result() {
    const CallLife* cut = operation_.restarted;
    const CallLife* last = operation_.afresh != nullptr ? operation_.afresh : cut;
    const CallLife* whole = cut != nullptr ? baseline_.counterpart(injected_, *cut) : nullptr;
    if (whole == nullptr || !question_.result_is_stable || !last->has_returned() ||
        last->result.fingerprint == whole->result.fingerprint ||
        cut->has(roles_of(Role::idempotent)) || !(is_named() || binds_others())) {
      return;
    }
    const std::string name = short_name(cut->name());
    outcome_ = {Outcome::Kind::failed,
                "another result of " + name,
                {is_named() ? fmt::format("{} returned {}, and in the baseline {}", name,
                                          last->result.text, whole->result.text)
                            : fmt::format("{} returned another result than in the baseline", name)},
                last->ended};
  }

  [[nodiscard]] std::optional<std::string> excuse_for_restart() const {
    const bool refused = operation_.afresh != nullptr && operation_.afresh->ended != kNoEvent &&
                         !operation_.afresh->has_returned();
    if (binds_others()) {
      return std::nullopt;
    }
    if (operation_.closes && (refused || !is_named())) {
      return "the cancellation closed the resource";
    }
    // Nobody said that it may be restarted, and it is not the project's to change.
    if (refused && !is_named() &&
        injected_.frames(operation_.restarted->stack).front().origin != Origin::program) {
      return "the library refused the fresh call with an error";
    }
    return std::nullopt;
  }

  // A failure that comes of nothing but the work being absent is no harm, unless the program has
  // shown that it can do without that work.
  [[nodiscard]] std::optional<std::string> excuse_for_failure() const {
    if (operation_.restarted != nullptr) {
      return excuse_for_restart();
    }
    if (operation_.cause == Cause::hold &&
        (ledger_.empty() || ledger_.front().kind != kind::kSwallowedCancel)) {
      return "the program needs this task to be quicker";
    }
    if (!operation_.forced) {
      // A failure that comes before the cancellation is delivered has only noticed the deadline.
      const bool delivered =
          !operation_.landing.empty() && (outcome_.kind == Outcome::Kind::hung ||
                                          operation_.landing.back()->resumed < outcome_.at);
      if (!has_met_leak() && (operation_.stall ? operation_.closes && is_about_closing(outcome_)
                                               : is_a_hang_up(outcome_, operation_, injected_))) {
        return "the cancellation closed the resource";
      }
      return delivered || has_met_leak() ? std::nullopt
                                         : std::optional("the program only noticed the deadline");
    }
    const Absence& absence = question_.absence;
    if (injected_.task(operation_.anchor->task)->task.hasCanceller && !is_absent() &&
        absence.signature != outcome_.signature) {
      return std::nullopt;
    }
    const bool harm = absence.tolerated ? has_agreed() || binds_others()
                                        : binds_others() && !absence.signature.empty() &&
                                              absence.signature != outcome_.signature &&
                                              outcome_.kind != Outcome::Kind::hung;
    return harm ? std::nullopt : std::optional("the program needs this work, and never cancels it");
  }

  // Whether more of the task's earlier cancels could turn the verdict.
  [[nodiscard]] bool rests_on_absence(bool is_excused) const {
    if (!outcome_.is_bad() || !operation_.forced || operation_.restarted != nullptr ||
        question_.absence.tolerated) {
      return false;
    }
    return is_excused ? has_agreed() || binds_others() : question_.absence.signature.empty();
  }

  void overrule_leaks() {
    std::erase_if(ledger_, [&](const Entry& entry) {
      return entry.has_leaked() && (outcome_.is_bad() ? !entry.is_certain() : !entry.if_harmless);
    });
    for (Entry& entry : ledger_) {
      entry.effect.fate = entry.has_leaked() ? *entry.if_harmless : entry.effect.fate;
    }
    std::ranges::stable_partition(ledger_, &Entry::has_leaked);
  }

  // With no failure to go by, a certain leak is harm if it breaks a contract or starves other work.
  Judgement::Kind weigh_leaks() {
    if (ledger_.empty() || !ledger_.front().has_leaked() || !has_agreed()) {
      return Judgement::Kind::clean;
    }
    const Entry& worst = ledger_.front();
    const bool passed = outcome_.kind == Outcome::Kind::passed;
    if (worst.weight == Weight::breach || (passed && (is_named() || binds_others()))) {
      outcome_ = {Outcome::Kind::failed, std::string(worst.kind)};
      if (worst.meeting.empty()) {
        outcome_.lines.emplace_back("that was still so when the program ended");
      }
      return Judgement::Kind::harm;
    }
    return passed ? Judgement::Kind::leak : Judgement::Kind::clean;
  }

  [[nodiscard]] Finding describe() const {
    const bool explained = !ledger_.empty() && ledger_.front().has_leaked();
    Finding finding{
        .kind = std::string(explained                         ? ledger_.front().kind
                            : operation_.restarted != nullptr ? kind::kNotRestartable
                                                              : kind::kBrokenInvariant),
        .injection = question_.injection,
        .process = injected_.process().id,
        .circumstance = describe_circumstance(operation_, injected_, question_.injection),
        .landed = injected_.injections.front()};
    const Suspension* given_up =
        explained && operation_.landing.empty() ? ledger_.front().abandoned_wait : nullptr;
    for (const Suspension* wait : given_up != nullptr ? std::vector{given_up} : waits()) {
      const std::vector<Frame> frames = injected_.frames(wait->stack);
      finding.stack.insert(finding.stack.begin(), frames.begin(), frames.end());
    }
    for (const Entry& entry : ledger_) {
      // Beside a good explanation, a guess is only noise.
      if (entry.has_leaked() && entry.weight == Weight::faint &&
          entry.kind != kind::kCancelledCleanup && ledger_.front().weight < Weight::faint) {
        continue;
      }
      (entry.has_leaked() ? finding.leaks : finding.effects).push_back(entry.effect);
      if ((is_met(entry) || (entry.has_leaked() && entry.weight == Weight::breach)) &&
          !entry.meeting.empty()) {
        finding.harm.push_back(entry.meeting);
      }
      if (finding.ownership.empty() && entry.has_leaked() && entry.kind == finding.kind) {
        finding.ownership = entry.ownership;
      }
    }
    finding.harm.insert(finding.harm.end(), outcome_.lines.begin(), outcome_.lines.end());
    return finding;
  }

  const Operation& operation_;
  const Timeline& injected_;
  const Timeline& baseline_;
  const Question& question_;
  Outcome outcome_;
  std::vector<Entry> ledger_;
};

std::optional<Frame> own_frame(const Finding& finding) {
  const auto found = std::ranges::find(finding.stack, Origin::program, &Frame::origin);
  return found != finding.stack.end() ? std::optional(*found) : std::nullopt;
}

// The innermost function of the library that the program called, or else of the program.
std::optional<Frame> deep_function(const Finding& finding) {
  const std::vector<Frame> libraries = library_frames(finding.stack);
  std::optional<Frame> frame = libraries.empty() ? own_frame(finding) : libraries.back();
  if (frame) {
    frame->line = 0;
  }
  return frame;
}

std::optional<Operation> operation_in(const Timeline& injected, const Timeline& baseline,
                                      const Question& question) {
  return injected.process().native && question.injection.cause == Cause::deadline
             ? find_stalled_operation(injected, baseline, question.position,
                                      question.injection.cut != 0)
             : find_operation(injected, baseline);
}

}  // namespace

std::vector<Effect> effects_cut_off(const Timeline& injected, const Timeline& baseline,
                                    const Question& question) {
  std::vector<Effect> effects;
  if (const auto operation = question.acknowledgment == nullptr
                                 ? operation_in(injected, baseline, question)
                                 : std::nullopt) {
    const std::vector<Entry> ledger = take_ledger(*operation, injected, baseline);
    std::ranges::transform(ledger | std::views::take(kMostEffects), std::back_inserter(effects),
                           &Entry::effect);
  }
  return effects;
}

std::optional<Judgement> judge(const Timeline& injected, const Ending& command,
                               const Timeline& baseline, const Question& question) {
  if (question.acknowledgment != nullptr) {
    return judge_hold(injected, baseline, question);
  }
  const std::optional<Operation> operation = operation_in(injected, baseline, question);
  if (!operation) {
    return std::nullopt;
  }
  const bool may_surface = operation->restarted == nullptr;
  Outcome outcome = find_outcome(injected, command, baseline, may_surface);
  // Giving up with an exit status, and no error, is how a command lets a time-out surface.
  if (may_surface && !injected.process().native && outcome.kind == Outcome::Kind::failed &&
      outcome.at == kNoEvent && !operation->went_on &&
      injected.process().ending.how == Ending::How::exited && injected.process().ending.code != 0) {
    outcome = {Outcome::Kind::surfaced};
  }
  return Judge(*operation, injected, baseline, question, std::move(outcome)).judge();
}

void apply_suppressions(Judgement& judgement, const Timeline& run,
                        const std::vector<const Suspension*>& waits) {
  for (const Suspension* wait : waits) {
    std::vector<const Contract*> around = contracts_on_stack(run, wait->stack);
    for (const CallLife* call = run.call_at(wait->task, wait->at); call != nullptr;
         call = call->outer) {
      std::ranges::copy(run.contracts_of(*call, Role::suppression), std::back_inserter(around));
    }
    for (const Contract* contract : around) {
      if (contract->role == Role::suppression && judgement.kind != Judgement::Kind::clean &&
          (contract->partner.empty() || contract->partner == judgement.finding.kind)) {
        judgement.kind = Judgement::Kind::clean;
        judgement.reason = judgement.suppression =
            fmt::format("{} in {} is suppressed at {}: {}", judgement.finding.kind, contract->name,
                        contract->source, contract->reason);
      }
    }
  }
}

// One bug shows at each await of the function that has it, and under each call of that function.
bool is_same_bug(const Finding& one, const Finding& other) {
  const bool explained = !kind::is_unexplained(one.kind) && !kind::is_unexplained(other.kind);
  if (one.kind != other.kind && explained) {
    return false;
  }
  // Compiled tests share helpers and runtimes, and may all be cancelled in the same one.
  const auto is_python = [](const Frame& frame) { return frame.file.ends_with(".py"); };
  if (one.injection.process != other.injection.process &&
      std::ranges::none_of(one.stack, is_python)) {
    return explained && !one.leaks.empty() && !other.leaks.empty() &&
           one.leaks.front().site == other.leaks.front().site;
  }
  return (own_frame(one) && own_frame(one) == own_frame(other)) ||
         ((one.kind == other.kind || one.injection.restart || other.injection.restart) &&
          deep_function(one) == deep_function(other));
}

}  // namespace halfdone
