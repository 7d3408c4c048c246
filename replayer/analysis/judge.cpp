#include "replayer/analysis/judge.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "replayer/analysis/text.hpp"

namespace halfdone {
namespace {

constexpr std::string_view kUnexplained = "broken-invariant";

bool is_met(const Leak& leak, const Outcome& outcome) {
  return leak.effect.metAt && *leak.effect.metAt < outcome.at;
}

bool program_cancels(const Operation& operation, const Timeline& injected,
                     const Timeline& baseline) {
  return std::ranges::any_of(operation.landing, [&](const Suspension* suspension) {
    const TaskLife* task =
        baseline.task_with_lineage(injected.task(suspension->task)->task.lineage);
    return task != nullptr && std::ranges::any_of(task->suspensions, [&](const Suspension& same) {
             return same.site == suspension->site && same.occurrence == suspension->occurrence &&
                    same.resumed > task->cancellable_from;
           });
  });
}

// A failure that comes of nothing but the work being absent is no harm, unless the program has
// shown that it can do without that work.
bool is_harm(const Operation& operation, const Outcome& outcome, const std::vector<Leak>& leaks,
             bool has_canceller, const Absence& absence) {
  // A failure that comes before the cancellation is delivered has only noticed the deadline.
  if (!operation.forced && !operation.landing.empty() &&
      (outcome.kind == Outcome::Kind::hung || operation.landing.back()->resumed < outcome.at)) {
    return true;
  }
  const bool met = !leaks.empty() && is_met(leaks.front(), outcome);
  if (!operation.forced) {
    return met;
  }
  return absence.tolerated
             ? has_canceller || met
             : met && !absence.signature.empty() && absence.signature != outcome.signature &&
                   outcome.kind != Outcome::Kind::hung;
}

std::string describe_circumstance(const Operation& operation, const Timeline& injected,
                                  const Injection& injection) {
  std::string text = "by a cancel of its task";
  if (const TimerLife* timer = operation.deadline) {
    const std::string length = describe_duration(timer->deadline - timer->set_time);
    text = timer->sleep ? fmt::format("once a rival's {} sleep ended", length)
                        : fmt::format("by its own {} timeout", length);
  }
  text += injection.moment == Moment::partial
              ? fmt::format(", after only {} of a transfer", count_of(injection.cut, "byte"))
          : injection.moment == Moment::ready ? ", when it was ready to resume"
                                              : ", while what it awaited was pending";
  if (injection.late) {
    text += "; the rest came late";
  }
  if (injected.injections.size() > 1) {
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

Finding describe(const Operation& operation, const Timeline& injected, const Injection& injection,
                 const Outcome& outcome, const std::vector<Leak>& leaks) {
  Finding finding{.kind = leaks.empty() ? std::string(kUnexplained) : leaks.front().kind,
                  .process = injected.process().id,
                  .circumstance = describe_circumstance(operation, injected, injection)};
  for (const Suspension* suspension :
       operation.landing.empty() ? std::vector{operation.anchor} : operation.landing) {
    const std::vector<Frame> frames = injected.frames(suspension->stack);
    finding.stack.insert(finding.stack.begin(), frames.begin(), frames.end());
  }
  for (const Leak& leak : leaks) {
    finding.leaks.push_back(leak.effect);
    if (is_met(leak, outcome)) {
      finding.harm.push_back(leak.meeting);
    }
  }
  finding.harm.insert(finding.harm.end(), outcome.lines.begin(), outcome.lines.end());
  return finding;
}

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

}  // namespace

std::optional<Judgement> judge(const Timeline& injected, const Ending& command,
                               const Timeline& baseline, const Injection& injection,
                               const Absence& absence) {
  const std::optional<Operation> operation = find_operation(injected, baseline);
  if (!operation) {
    return std::nullopt;
  }
  Judgement judgement{.outcome = find_outcome(injected, command, baseline),
                      .went_on = operation->went_on,
                      .cleanup_boundaries = operation->cleanup_boundaries};
  Outcome& outcome = judgement.outcome;
  // Giving up with an exit status, and no error, is how a command lets a time-out surface.
  if (outcome.kind == Outcome::Kind::failed && outcome.at == kNoEvent && !operation->went_on &&
      injected.process().ending.how == Ending::How::exited && injected.process().ending.code != 0) {
    outcome = {Outcome::Kind::surfaced};
  }
  std::vector<Leak> leaks = find_leaks(*operation, injected, baseline);
  const bool has_canceller = program_cancels(*operation, injected, baseline);
  if (outcome.is_bad() && is_harm(*operation, outcome, leaks, has_canceller, absence)) {
    judgement.kind = Judgement::Kind::harm;
  } else {
    // Where later work met a leak and all went well, the program has made up for it.
    const bool agreed = !operation->landing.empty() && (!operation->forced || has_canceller);
    std::erase_if(leaks, [&](const Leak& leak) { return !leak.certain || leak.effect.metAt; });
    if (agreed && outcome.kind == Outcome::Kind::passed && !leaks.empty()) {
      judgement.kind = Judgement::Kind::leak;
    }
  }
  if (judgement.kind != Judgement::Kind::clean) {
    judgement.finding = describe(*operation, injected, injection, outcome, leaks);
  } else if (outcome.kind == Outcome::Kind::surfaced) {
    judgement.reason = "the cancellation surfaced";
  } else if (outcome.is_bad()) {
    judgement.reason = operation->forced ? "the program needs this work, and never cancels it"
                                         : "the program only noticed the deadline";
  }
  return judgement;
}

// One bug shows at each await of the function that has it, and under each call of that function.
bool is_same_bug(const Finding& one, const Finding& other) {
  if (one.kind != other.kind && one.kind != kUnexplained && other.kind != kUnexplained) {
    return false;
  }
  return (own_frame(one) && own_frame(one) == own_frame(other)) ||
         (one.kind == other.kind && deep_function(one) == deep_function(other));
}

}  // namespace halfdone
