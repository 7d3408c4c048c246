#include "replayer/analysis/surfacing.hpp"

#include "recorder/symbols/native_frames.hpp"
#include "replayer/analysis/statement.hpp"

namespace halfdone {
namespace {

using symbols::holds_any;

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char one) { return std::tolower(one); });
  return lower;
}

bool names_timeout(std::string_view message) {
  return holds_any(message, {"Elapsed(", "deadline has elapsed", "TimedOut"});
}

bool speaks_of_giving_up(std::string_view text) {
  return holds_any(lower_case(text), {"timeout", "timed out", "timed_out", "elapsed", "deadline",
                                      "canceled", "cancelled", "aborted"});
}

// By the program's clock.
Nanoseconds time_between(const Timeline& run, EventIndex from, EventIndex until) {
  Nanoseconds first = 0;
  Nanoseconds last = 0;
  for (EventIndex at = from; at < std::min<EventIndex>(until, run.events().size()); ++at) {
    if (const Event event = run.events()[at];
        event.kind == EventKind::clock && event.subject == CLOCK_MONOTONIC) {
      first = first != 0 ? first : event.value;
      last = event.value;
    }
  }
  return last - first;
}

// Whether the task that gave up has since set another timer, or read anything.
bool has_gone_on(const Operation& operation, const Timeline& run, EventIndex until) {
  const auto counts = [&](TaskId task, EventIndex at) {
    return at > operation.landed && at < until &&
           (operation.tasks.contains(task) ||
            (operation.stall && task == operation.stall->reactor));
  };
  return std::ranges::any_of(
             run.timers,
             [&](const auto& timer) { return counts(timer.second.owner, timer.second.set); }) ||
         std::ranges::any_of(run.resources, [&](const auto& resource) {
           return std::ranges::any_of(resource.second.movements, [&](const Movement& movement) {
             return !movement.outgoing && counts(movement.task, movement.at);
           });
         });
}

// The program's own, outermost first.
std::vector<Frame> own_frames(const Timeline& run, StackId stack) {
  std::vector<Frame> frames = run.frames(stack);
  std::erase_if(frames, [](const Frame& frame) {
    return frame.origin != Origin::program || frame.line == 0;
  });
  std::ranges::reverse(frames);
  return frames;
}

// Whether a failure is raised by the statement that timed out, or by one that looks at its result.
// Nothing if they are in different tasks, or the source is not here.
std::optional<bool> is_about_result(const std::vector<Frame>& failed,
                                    const std::vector<Frame>& waited) {
  const auto [mine, theirs] = std::ranges::mismatch(failed, waited);
  if (mine == failed.end() || theirs == waited.end() || mine->function != theirs->function) {
    return mine != failed.begin() ? std::optional(true) : std::nullopt;
  }
  const SourceText source(theirs->file);
  return !source.has(theirs->line) || source.follows_from(mine->line, theirs->line);
}

}  // namespace

bool is_surfacing(const Outcome& outcome, const Operation& operation, const Timeline& run,
                  bool leak_was_met) {
  if (outcome.kind != Outcome::Kind::failed) {
    return false;
  }
  // A timeout that comes a good while later is another, and may be what the harm looks like.
  const auto is_soon = [&](EventIndex at) {
    return !operation.stall ||
           time_between(run, operation.landed, at) <= operation.stall->lasted / 2;
  };
  // A peer in the same process may be the first to complain.
  if (operation.stall && std::ranges::any_of(run.failures, [&](EventIndex at) {
        return at > operation.landed && names_timeout(run.events()[at].data) && is_soon(at);
      })) {
    return true;
  }
  const bool at_once = !has_gone_on(operation, run, outcome.at);
  if (outcome.at == kNoEvent) {
    return at_once && run.process().ending.how == Ending::How::exited;
  }
  const Event failure = run.events()[outcome.at];
  if (holds_any(failure.data, {"AddressSanitizer", "JoinError::Cancelled"})) {
    return !holds_any(failure.data, {"AddressSanitizer"});
  }
  const std::vector<Frame> failed = own_frames(run, failure.value);
  const std::string statement =
      failed.empty() ? "" : SourceText(failed.back().file).statement_at(failed.back().line);
  // Its message is what the author feared, and no error that was passed on.
  const bool is_assertion = holds_any(lower_case(failure.data), {"assertion", "test failure"})
                                ? !holds_any(failure.data, {"exception", "failure: Failed"})
                                : statement.find("assert") != std::string::npos;
  if (!is_assertion && speaks_of_giving_up(failure.data) && !leak_was_met && is_soon(outcome.at)) {
    return true;
  }
  if (operation.stall && holds_any(statement, {".elapsed()"})) {
    return true;  // it has only measured the delay
  }
  if (!operation.stall || operation.landing.empty() || !at_once) {
    return false;
  }
  const std::vector<Frame> waited = own_frames(run, operation.landing.front()->stack);
  // With no adapter, only Rust's stacks have the line of an await.
  if (waited.empty() || failed.empty() ||
      (run.task(operation.landing.front()->task)->task.inferred &&
       !waited.back().file.ends_with(".rs"))) {
    return !leak_was_met;
  }
  return is_about_result(failed, waited)
      .value_or(!operation.stall->was_aborted &&
                (!is_assertion || speaks_of_giving_up(statement) ||
                 holds_any(statement, {"is_ok", "Ok(", "Some(", "index()"})));
}

bool is_a_hang_up(const Outcome& outcome, const Operation& operation, const Timeline& injected) {
  if (outcome.kind != Outcome::Kind::failed || operation.landing.empty() ||
      operation.over == kNoEvent) {
    return false;
  }
  const EventIndex settled =
      injected.next_idle_turn(*injected.task(operation.landing.front()->task), operation.over);
  EventIndex hung_up = kNoEvent;
  for (const auto& [id, life] : injected.resources) {
    if (life.resource.endpoint == Endpoint::accepted && life.closed > operation.landed &&
        life.closed <= settled) {
      hung_up = std::min(hung_up, life.closed);
    }
  }
  // No client gave it cause to, and the failure comes of no later answer.
  return hung_up < outcome.at &&
         std::ranges::none_of(
             injected.resources,
             [&](const auto& entry) {
               const ResourceLife& life = entry.second;
               const bool serves = life.resource.endpoint == Endpoint::accepted;
               const auto counts = [&](EventIndex at) {
                 return serves ? at > hung_up && at < outcome.at
                               : at > operation.landed && at < hung_up;
               };
               return (serves || life.resource.endpoint == Endpoint::connected) &&
                      ((!serves && counts(life.closed)) ||
                       std::ranges::any_of(life.movements, [&](const Movement& movement) {
                         return movement.outgoing && counts(movement.at) &&
                                (serves || operation.tasks.contains(movement.task));
                       }));
             });
}

bool is_about_closing(const Outcome& outcome) {
  return outcome.kind == Outcome::Kind::failed && !outcome.lines.empty() &&
         holds_any(lower_case(outcome.lines.front()),
                   {"eof", "end of file", "broken pipe", "brokenpipe", "reset", "closed",
                    "disconnected"});
}

}  // namespace halfdone
