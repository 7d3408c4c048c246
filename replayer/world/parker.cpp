#include "replayer/world/parker.hpp"

#include "recorder/probe/clock.hpp"

namespace halfdone::world {
namespace {

constexpr Nanoseconds kQuiet = 250 * probe::kMillisecond;
// Some loops wait this long, and not for ever, when they have no timer.
constexpr Nanoseconds kNoTimer = 3600 * probe::kSecond;
// A program that polls never runs out of things to do.
constexpr std::uint32_t kMostTimerWakes = 200;
constexpr std::uint32_t kMostTurns = 5000;

bool has_no_timer(Nanoseconds timeout) { return timeout < 0 || timeout >= kNoTimer; }

}  // namespace

Parker::Parker(const Trigger& trigger)
    : trigger_(trigger),
      worker_{Anchor(trigger.cause == Cause::hold ? trigger.anchor : Place{})},
      gate_{Anchor(trigger.gate)},
      acknowledgments_(trigger.call_site) {}

void Parker::task_created(TaskId task, std::uint64_t lineage) {
  worker_.anchor.task_created(task, lineage);
  gate_.anchor.task_created(task, lineage);
}

void Parker::stack_defined(StackId stack, std::uint64_t site) {
  worker_.anchor.stack_defined(stack, site);
  gate_.anchor.stack_defined(stack, site);
  acknowledgments_.stack_defined(stack, site);
}

void Parker::observe(const Event& event) {
  worker_.anchor.observe(event);
  gate_.anchor.observe(event);
  if (event.kind == EventKind::callStart && acknowledgments_.contains(event.detail >> 32) &&
      calls_++ == trigger_.call_occurrence) {
    acknowledgment_ = event.subject;
  }
  has_waited_ =
      has_waited_ ||
      (trigger_.call_site != 0
           ? event.kind == EventKind::callEnd && event.subject == acknowledgment_
           : event.kind == EventKind::cancelRequest && event.subject == worker_.anchor.task());
}

std::optional<Event> Parker::next_order(TaskId stepping) {
  const auto arrives = [&](const Held& held) {
    return held.stage == Stage::running && held.anchor.is_reached() &&
           held.anchor.task() == stepping;
  };
  if (stepping != 0) {
    if (arrives(gate_) && worker_.stage == Stage::running) {
      return move(gate_, Stage::parked);
    }
    return arrives(worker_) ? std::optional(move(worker_, Stage::parked)) : std::nullopt;
  }
  if (gate_.stage == Stage::parked && (exhausted_ || worker_.stage == Stage::parked)) {
    return move(gate_, Stage::released);
  }
  if (worker_.stage == Stage::parked && (exhausted_ || has_waited_)) {
    return move(worker_, Stage::released);
  }
  return std::nullopt;
}

Event Parker::move(Held& held, Stage stage) {
  held.stage = stage;
  turns_ = timer_wakes_ = 0;
  exhausted_ = false;
  return {EventKind::inject, static_cast<std::uint16_t>(Cause::hold), held.anchor.task(), 0,
          stage == Stage::parked ? kBeforeStep : kReleases};
}

Nanoseconds Parker::limit(Nanoseconds timeout) const {
  return is_holding() && has_no_timer(timeout) ? kQuiet : timeout;
}

void Parker::after_turn(Nanoseconds timeout, long count) {
  const bool idle = count == 0 && timeout != 0;
  exhausted_ = is_holding() && (++turns_ > kMostTurns || (idle && has_no_timer(timeout)) ||
                                (idle && ++timer_wakes_ > kMostTimerWakes));
}

}  // namespace halfdone::world
