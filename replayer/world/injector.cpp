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
    : trigger_(trigger), clock_(clock) {}

void Injector::task_created(TaskId task, std::uint64_t lineage) {
  if (trigger_.armed && lineage == trigger_.task) {
    task_ = task;
    thread_ = threads::current().id;
    phase_ = trigger_.site == 0 ? Phase::counting : phase_;
  }
}

void Injector::stack_defined(StackId stack, std::uint64_t site) {
  if (site == trigger_.site) {
    anchor_stacks_.insert(stack);
  }
}

void Injector::observe(const Event& event) {
  switch (event.kind) {
    case EventKind::suspend:
      if (phase_ == Phase::seeking && event.subject == task_ &&
          anchor_stacks_.contains(event.value) && occurrences_++ == trigger_.occurrence) {
        phase_ = Phase::counting;
        thread_ = threads::current().id;
      } else if (landed_ && event.call != 0 && ++cleanups_ == trigger_.again) {
        plan_second_landing(event.subject);
      }
      break;
    case EventKind::taskEnd:
      task_ended_ = task_ended_ || event.subject == task_;
      break;
    case EventKind::timerSet:
      if (const TaskId owner = threads::current().task; trigger_.armed && !landed_) {
        timers_[event.subject] = {owner, event.value, event.detail != 0};
        if (owner == task_ && owner != 0 && timers_of_task_++ == trigger_.timer) {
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

TaskId Injector::begin_turn() {
  if (!on_loop()) {
    return 0;
  }
  if (phase_ == Phase::counting && trigger_.cause == Cause::cancel && trigger_.cut == 0 &&
      turns_ == trigger_.turn) {
    fire();
  }
  const TaskId victim = std::exchange(cancel_next_, 0);
  if (victim != 0) {
    journal_injection({EventKind::inject, static_cast<std::uint16_t>(Cause::cancel), victim, 0,
                       std::exchange(landed_, true) ? kLandsAgain : 0});
  }
  return victim;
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
  } else if (phase_ == Phase::counting && trigger_.cut == 0 && turns_++ == trigger_.turn) {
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
                               : next_deadline(task_, deadline_timer_);
  if (trigger_.cause == Cause::deadline && timers_.contains(deadline)) {
    jump(deadline, trigger_.hold ? kHoldsSleeps : 0);
  } else if (trigger_.cause == Cause::cancel && !task_ended_ && trigger_.short_by == 0) {
    cancel_next_ = task_;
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
