#include "recorder/probe/kernel_backend.hpp"

#include <cerrno>

#include "recorder/probe/clock.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/session.hpp"
#include "recorder/probe/signals.hpp"

namespace halfdone::probe {
namespace {

constexpr Nanoseconds kSpinLimit = 3 * kSecond;
constexpr Nanoseconds kTimeSlice = 10 * kMillisecond;
constexpr Nanoseconds kQuiet = 100 * kMillisecond;

}  // namespace

long KernelBackend::perform(const Call& call) {
  const Pin pin(call.resource);
  const long result = call.refusal != 0 ? call.refusal : execute(call);
  // Signals caught before a fork are the parent's.
  if (call.kind != EventKind::spawn) {
    end_call();
  }
  journal::write(call.event(result));
  return result;
}

long KernelBackend::transfer(const Transfer& transfer) {
  return journalled(transfer, [&] { return execute(transfer); });
}

long KernelBackend::poll(const Poll& poll) {
  return journalled(poll, [&] { return execute(poll); });
}

void KernelBackend::end_call() {
  run_handlers(Delivery::inCall);
  ++calls_;
}

long KernelBackend::wait(WaitTarget target, Nanoseconds timeout) {
  const bool on_futex = threads::current().futex != nullptr;
  const Wait wait{.target = target, .deadline = deadline_after(timeout)};
  long result = 0;
  do {
    result = park(wait, on_futex && timeout < 0);
  } while (result == 0 && (!on_futex || threads::current().futex != nullptr));
  ++calls_;
  journal::write({.kind = EventKind::wait, .value = result});
  return result;
}

void KernelBackend::yield() {
  scheduler_.yield();
  end_call();
  journal::write(kYielded);
}

void KernelBackend::leave_thread() { scheduler_.yield(); }

long KernelBackend::recall(const Input& input, LocalAnswer local) {
  const long result = local();
  journal_input(input, result);
  return result;
}

Nanoseconds KernelBackend::read_clock(clockid_t clock) {
  return journalled(clock, peek_clock(clock));
}

Nanoseconds KernelBackend::journalled(clockid_t clock, Nanoseconds time) {
  journal::write(
      {.kind = EventKind::clock, .subject = static_cast<std::uint32_t>(clock), .value = time});
  return time;
}

Nanoseconds KernelBackend::peek_clock(clockid_t clock) { return real_clock(clock); }

Nanoseconds KernelBackend::now() { return peek_clock(CLOCK_MONOTONIC); }

void KernelBackend::deliver_signals() { run_handlers(Delivery::afterUnblock); }

// Nothing marks the instruction at which a tick lands, so what happens here may not replay. It is
// done only when the program would otherwise be kept from ever going on.
void KernelBackend::tick() {
  const Nanoseconds computed = real_clock(CLOCK_THREAD_CPUTIME_ID);
  if (calls_at_tick_ != calls_ || spinning_since_ == 0) {
    calls_at_tick_ = calls_;
    spinning_since_ = computed;
    return;
  }
  run_handlers(Delivery::whileSpinning);
  if ((preempting_ || computed - spinning_since_ >= kSpinLimit) && scheduler_.has_rival()) {
    journal::notice(NoticeKind::unfollowed,
                    "a thread spins: it ran for 3 s without a system call while another was ready, "
                    "and was interrupted at a point that a replay may not find again");
    preempting_ = true;
    signals::tick_every(kTimeSlice);
    journal::write({.kind = EventKind::preempt});
    scheduler_.yield();
  }
}

void KernelBackend::observe(const Event& event) { journal::write(event); }

void KernelBackend::diverge(std::string_view why) {
  journal::notice(NoticeKind::divergence, why);
  sys(SYS_exit_group, kFailedStatus);
  __builtin_unreachable();
}

// One process cannot tell that it will never wake, since another may be about to kill it. So it
// says that it is stuck, and halfdone declares a hang once every process of the run waits.
void KernelBackend::idle() {
  const Nanoseconds deadline = Scheduler::next_deadline();
  if (deadline != kNever) {
    scheduler_.sleep(deadline - now());
    return;
  }
  std::atomic<Activity>& activity = session::slot().activity;
  const bool for_child = std::ranges::any_of(threads::all(), [](const Thread* thread) {
    return thread->wait->target == WaitTarget::child;
  });
  if (!for_child && scheduler_.sleep(kQuiet)) {
    return;
  }
  const Outlook outlook = scheduler_.outlook();
  if (outlook.deadline == kNever && !outlook.outside && !outlook.listening && !outlook.real_time &&
      (for_child || !signals::expects_any())) {
    activity = for_child ? Activity::waitingForChildren : Activity::stuck;
  }
  while (!scheduler_.sleep(kQuiet) && activity == Activity::stuck) {
  }
  if (activity.exchange(Activity::busy) == Activity::declaredHung) {
    end_as_hung(HangReason::deadlock);
  }
}

Nanoseconds KernelBackend::deadline_after(Nanoseconds timeout) {
  return timeout < 0 ? kNever : now() + timeout;
}

[[gnu::noinline]] long KernelBackend::park(const Wait& wait, bool restartable) {
  const Wake wake = scheduler_.park(wait);
  if (wake == Wake::signal) {
    return run_handlers(Delivery::inCall) && restartable ? 0 : -EINTR;
  }
  return wake == Wake::timeout ? -ETIMEDOUT : 0;
}

bool KernelBackend::run_handlers(Delivery delivery) {
  bool restart = true;
  while (signals::any_pending) {
    const auto info = signals::take(~threads::current().blocked);
    if (!info) {
      break;
    }
    restart &= signals::run_handler(*info, delivery);
  }
  return restart;
}

}  // namespace halfdone::probe
