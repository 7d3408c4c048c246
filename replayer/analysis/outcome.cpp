#include "replayer/analysis/outcome.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "replayer/analysis/text.hpp"

namespace halfdone {
namespace {

std::string signature_of(const Timeline& run, const Event& failure) {
  return fmt::format("{} at {}", failure.data.substr(0, failure.data.find(':')),
                     run.place(failure.value));
}

// What the process or its test runner reported, or failing that what its tasks ended with.
std::vector<EventIndex> telling_failures(const Timeline& run, const Timeline& baseline) {
  std::set<std::string> expected;
  for (const EventIndex at : baseline.failures) {
    expected.insert(signature_of(baseline, baseline.events()[at]));
  }
  std::vector<EventIndex> reported;
  std::vector<EventIndex> of_tasks;
  for (const EventIndex at : run.failures) {
    const Event failure = run.events()[at];
    if (!expected.contains(signature_of(run, failure))) {
      (failure.call == static_cast<std::uint16_t>(FailureScope::task) ? of_tasks : reported)
          .push_back(at);
    }
  }
  return reported.empty() ? of_tasks : reported;
}

// A task with no parent that is cancelled may end with another future's cancellation.
bool is_the_cancel(const Timeline& run, const Event& failure) {
  const Event injection = run.injections.empty() ? Event{} : run.events()[run.injections.front()];
  const TaskLife* task = run.task(injection.subject);
  return failure.detail != 0 ||
         (task != nullptr && injection.call == static_cast<std::uint16_t>(Cause::cancel) &&
          task->task.parent == 0 && task->outcome == TaskOutcome::cancelled &&
          failure.data.starts_with("CancelledError"));
}

Outcome from_failure(const Timeline& run, EventIndex at) {
  const Event failure = run.events()[at];
  const std::string signature = signature_of(run, failure);
  // It may be reported long after the task that raised it had ended.
  const auto first = std::ranges::find_if(run.failures, [&](EventIndex other) {
    return signature_of(run, run.events()[other]) == signature;
  });
  const std::string place = run.place(failure.value);
  const std::string_view message = failure.data.substr(0, failure.data.find('\n'));
  return {Outcome::Kind::failed,
          signature,
          {place.empty() ? std::string(message) : fmt::format("{} raised {}", place, message)},
          *first};
}

}  // namespace

Outcome find_outcome(const Timeline& run, const Ending& command, const Timeline& baseline,
                     bool may_surface) {
  const Ending& own = run.process().ending;
  const bool as_before = own == baseline.process().ending;
  if (as_before && command.is_success()) {
    return {};
  }
  const std::vector<EventIndex> failures = telling_failures(run, baseline);
  const auto harmful = std::ranges::find_if(failures, [&](EventIndex at) {
    return !may_surface || !is_the_cancel(run, run.events()[at]);
  });
  if (own.how == Ending::How::hung) {
    Outcome outcome{Outcome::Kind::hung, "hang", describe_hang(run), run.hang};
    if (harmful != failures.end()) {
      outcome.lines.insert(outcome.lines.begin(), from_failure(run, *harmful).lines.front());
    }
    return outcome;
  }
  if (harmful != failures.end()) {
    return from_failure(run, *harmful);
  }
  const bool cancelled_whole = std::ranges::any_of(run.tasks, [&](const auto& entry) {
    const TaskLife* before = baseline.counterpart(run, entry.first);
    return entry.second.task.parent == 0 && entry.second.outcome == TaskOutcome::cancelled &&
           before != nullptr && before->outcome == TaskOutcome::returned;
  });
  if (may_surface && own.how != Ending::How::signalled && (!failures.empty() || cancelled_whole)) {
    return {Outcome::Kind::surfaced, "surfaced"};
  }
  const std::string ending =
      as_before ? "the command " + describe_ending(command) : "the program " + describe_ending(own);
  return {Outcome::Kind::failed, ending, {ending}};
}

}  // namespace halfdone
