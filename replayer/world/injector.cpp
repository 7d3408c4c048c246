#include "replayer/world/injector.hpp"

#include <utility>

#include "recorder/probe/clock.hpp"

namespace halfdone::world {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

constexpr std::uint32_t kMostDrainingTurns = 16;
constexpr Nanoseconds kLatest = 250 * kMillisecond;
// Runtimes keep time in floating point, or in whole milliseconds.
constexpr Nanoseconds kPastDeadline = 1'000;

}  // namespace

Injector::Injector(const Trigger& trigger, VirtualClock& clock)
    : trigger_(trigger),
      clock_(clock),
      anchor_(trigger.cause != Cause::hold ? trigger.anchor : Place{}),
      call_stacks_(trigger.call_site) {}

void Injector::task_created(TaskId task, std::uint64_t lineage) {
  anchor_.task_created(task, lineage);
  note_anchor();
}

void Injector::stack_defined(StackId stack, std::uint64_t site) {
  anchor_.stack_defined(stack, site);
  call_stacks_.stack_defined(stack, site);
}

void Injector::note_anchor() {
  if (phase_ == Phase::seeking && anchor_.is_reached()) {
    phase_ = Phase::counting;
    thread_ = threads::current().id;
  }
}

void Injector::observe(const Event& event) {
  const TaskId running = threads::current().task;
  const bool by_task = running != 0 && running == anchor_.task();
  switch (event.kind) {
    case EventKind::suspend:
      anchor_.observe(event);
      note_anchor();
      if (landed_ && event.call != 0 && ++cleanups_ == trigger_.again) {
        plan_second_landing(event.subject);
      }
      break;
    case EventKind::taskEnd:
      task_ended_ = task_ended_ || event.subject == anchor_.task();
      break;
    case EventKind::callStart:
      if (by_task && call_stacks_.contains(event.detail >> 32)) {
        open_call_ = event.subject;
      }
      break;
    case EventKind::callEnd:
      open_call_ = event.subject == open_call_ ? 0 : open_call_;
      break;
    case EventKind::timerSet:
      if (trigger_.anchor.task != 0 && !landed_) {
        timers_[event.subject] = {running, event.value, event.detail != 0};
        if (by_task && timers_of_task_++ == trigger_.timer) {
          deadline_timer_ = event.subject;
        }
      }
      break;
    case EventKind::timerFire:
    case EventKind::timerCancel:
      timers_.erase(event.subject);
      break;
    default:
      break;
  }
}

std::optional<Event> Injector::next_order(TaskId stepping) {
  if (!on_loop() || (stepping != 0 && !trigger_.before_step)) {
    return std::nullopt;
  }
  if (phase_ == Phase::counting && trigger_.cause == Cause::cancel && trigger_.cut == 0 &&
      (trigger_.before_step ? stepping == anchor_.task() : turns_ == trigger_.turn)) {
    phase_ = trigger_.before_step ? Phase::done : phase_;
    fire();
  }
  if (cancel_next_ == 0 || (stepping != 0 && stepping != cancel_next_)) {
    return std::nullopt;
  }
  const bool again = std::exchange(landed_, true);
  const CallId call = again ? 0 : open_call_;
  return Event{EventKind::inject, static_cast<std::uint16_t>(Cause::cancel),
               std::exchange(cancel_next_, 0), call,
               (again ? kLandsAgain : 0) | (stepping != 0 ? kBeforeStep : 0) |
                   (call == 0          ? 0
                    : trigger_.repeats ? kRepeats
                                       : kRestarts)};
}

void Injector::before_poll(const Poll& poll) {
  if (phase_ == Phase::done && poll.turn && on_loop() && !trigger_.late) {
    holds_.release();
  }
}

long Injector::after_poll(const Poll& poll, long count) {
  if (!poll.turn || !on_loop() || count < 0) {
    return count;
  }
  if (const TimerId outer = std::exchange(jump_next_, 0); timers_.contains(outer)) {
    jump(outer, kLandsAgain);
  }
  if (phase_ == Phase::draining &&
      ((count == 0 && poll.timeout != 0) || ++turns_ > kMostDrainingTurns)) {
    phase_ = Phase::done;
    fire();
  } else if (phase_ == Phase::counting && trigger_.cut == 0 && !trigger_.before_step &&
             turns_++ == trigger_.turn) {
    phase_ = Phase::done;
    for (const Readiness& answer : poll.ready.first(trigger_.hold ? count : 0)) {
      if (probe::Resource* resource = resources::by_id(answer.resource)) {
        holds_.hold(*resource, answer.events);
      }
    }
    if (trigger_.cause == Cause::deadline) {
      fire();
    }
    return Holds::filter(poll, count);
  }
  return count;
}

void Injector::fire() {
  // The part that was let through may have held whole messages, each read under its own deadline.
  const TimerId deadline = timers_.contains(deadline_timer_) || trigger_.cut == 0
                               ? deadline_timer_
                               : next_deadline(anchor_.task(), deadline_timer_);
  if (trigger_.cause == Cause::deadline && timers_.contains(deadline)) {
    jump(deadline, trigger_.hold ? kHoldsSleeps : 0);
  } else if (trigger_.cause == Cause::cancel && !task_ended_ && trigger_.short_by == 0 &&
             (trigger_.call_site == 0 || open_call_ != 0)) {
    cancel_next_ = anchor_.task();
  }
  hold_until_ = clock_.now() + kLatest;
}

void Injector::jump(TimerId deadline, std::int64_t flags) {
  const Nanoseconds before = clock_.now();
  const Timer timer = timers_[deadline];
  clock_.skip_to(timer.deadline - trigger_.short_by + kPastDeadline);
  landed_ = true;
  journal_injection({EventKind::inject, static_cast<std::uint16_t>(Cause::deadline), timer.owner,
                     clock_.now() - before, flags, text_of(bytes_of(deadline))});
}

TimerId Injector::next_deadline(TaskId task, TimerId set_after) const {
  TimerId next = 0;
  for (const auto& [id, timer] : timers_) {
    if (timer.owner == task && !timer.sleep && id > set_after && timer.deadline > clock_.now() &&
        (next == 0 || timer.deadline < timers_.at(next).deadline)) {
      next = id;
    }
  }
  return next;
}

// Where the task is inside an outer time-out, that is the program's own way to cancel it again.
void Injector::plan_second_landing(TaskId task) {
  jump_next_ = next_deadline(task, 0);
  cancel_next_ = jump_next_ == 0 ? task : 0;
}

bool Injector::is_cut(const Transfer& transfer) const {
  return phase_ == Phase::counting && trigger_.cut != 0 && transfer.kind == trigger_.cut_kind &&
         transfer.resource->id == trigger_.cut_resource && (transfer.flags & MSG_PEEK) == 0;
}

std::size_t Injector::limit(const Transfer& transfer) const {
  return is_cut(transfer) && transfers_ == trigger_.cut_after ? trigger_.cut : 0;
}

void Injector::after_transfer(const Transfer& transfer, long result) {
  if (result <= 0) {
    return;
  }
  if (is_cut(transfer) && transfers_++ == trigger_.cut_after) {
    phase_ = Phase::draining;
    turns_ = 0;
    holds_.hold(*transfer.resource, transfer.sending() ? POLLOUT : POLLIN);
  } else if (phase_ == Phase::done && transfer.sending() && trigger_.late) {
    holds_.release();
  }
}

bool Injector::on_loop() const { return threads::current().id == thread_; }

}  // namespace halfdone::world
