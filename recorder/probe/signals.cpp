#include "recorder/probe/signals.hpp"

#include <array>
#include <bit>
#include <cerrno>
#include <utility>

#include "recorder/probe/busy.hpp"
#include "recorder/probe/clock.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/payload.hpp"
#include "recorder/probe/sys.hpp"

extern "C" void halfdone_signal_return();
extern "C" void halfdone_call_on_stack(int signal, siginfo_t* info, void* context,
                                       void (*handler)(int, siginfo_t*, void*),
                                       std::uintptr_t stack);

namespace halfdone::probe::signals {
namespace {

constexpr unsigned long kHasRestorer = 0x04000000;
constexpr SignalSet kFaults = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGFPE) |
                              signal_bit(SIGILL) | signal_bit(SIGTRAP);
constexpr Nanoseconds kSignalLatency = 50'000'000;

std::array<SignalAction, NSIG> actions{};
std::array<siginfo_t, NSIG> details{};
SignalSet handled = 0;
SignalSet reserved = signal_bit(SIGSYS);
std::atomic<SignalSet> pending{0};
SignalSet kernel_mask = 0;
int tick_timer = -1;
Nanoseconds tick_period = 0;

void refresh_any_pending() {
  any_pending = false;
  SignalSet all = pending.load();
  for (const Thread* thread : threads::all()) {
    all |= thread->pending;
  }
  if (all != 0) {
    any_pending = true;
  }
}

void catch_signal(int signal, siginfo_t* info, void* context) {
  if ((kFaults & signal_bit(signal)) != 0 && info->si_code > 0) {
    run_handler_now(signal, info, context);
    return;
  }
  details[signal] = *info;
  pending.fetch_or(signal_bit(signal));
  any_pending = true;
  idle_timeout = {};
  if (tick_period == 0 || tick_period > kSignalLatency) {
    tick_every(kSignalLatency);
  }
}

// The first thread that does not block it takes a signal that is sent to the process.
SignalSet share_of(const Thread& thread) {
  SignalSet share = pending.load();
  for (const Thread* other : threads::all()) {
    if (other == &thread) {
      break;
    }
    share &= other->blocked;
  }
  return share;
}

void stop_ticking() {
  if (tick_timer >= 0) {
    sys(SYS_timer_delete, tick_timer);
  }
  tick_timer = -1;
  tick_period = 0;
}

}  // namespace

void start() {
  sys(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &kernel_mask, sizeof(SignalSet));
  threads::current().blocked = kernel_mask;
  sys(SYS_sigaltstack, nullptr, &threads::current().signal_stack);
  for (int signal = 1; signal < NSIG; ++signal) {
    SignalAction inherited;
    sys(SYS_rt_sigaction, signal, nullptr, &inherited, sizeof(SignalSet));
    actions[signal] = inherited;
    if (reinterpret_cast<std::uintptr_t>(inherited.handler) > 1) {
      set_action(signal, &inherited, nullptr);
    }
  }
  apply_masks();
}

void install(int signal, void (*handler)(int, siginfo_t*, void*), unsigned long flags) {
  const SignalAction action{handler, flags | SA_SIGINFO | SA_NODEFER | kHasRestorer,
                            halfdone_signal_return, 0};
  sys(SYS_rt_sigaction, signal, &action, nullptr, sizeof(SignalSet));
}

void reserve(int signal, void (*handler)(int, siginfo_t*, void*)) {
  reserved |= signal_bit(signal);
  install(signal, handler, SA_RESTART);
  apply_masks();
}

long set_action(int signal, const SignalAction* action, SignalAction* previous) {
  if (signal < 1 || signal >= NSIG ||
      (action != nullptr && (signal == SIGKILL || signal == SIGSTOP))) {
    return -EINVAL;
  }
  const SignalAction old = actions[signal];
  if (action != nullptr) {
    actions[signal] = *action;
    const SignalSet bit = signal_bit(signal);
    const bool catches = reinterpret_cast<std::uintptr_t>(action->handler) > 1;
    handled = catches ? handled | bit : handled & ~bit;
    if ((reserved & bit) == 0 && catches) {
      const unsigned long kept =
          SA_NOCLDSTOP | SA_NOCLDWAIT | ((kFaults & bit) != 0 ? SA_ONSTACK : 0);
      install(signal, catch_signal, (action->flags & kept) | SA_RESTART);
    } else if ((reserved & bit) == 0) {
      sys(SYS_rt_sigaction, signal, action, nullptr, sizeof(SignalSet));
      if ((pending.fetch_and(~bit) & bit) != 0) {
        sys(SYS_kill, sys(SYS_getpid), signal);
      }
    }
  }
  if (previous != nullptr) {
    *previous = old;
  }
  return 0;
}

bool is_handled(int signal) {
  return signal > 0 && signal < NSIG && (handled & signal_bit(signal)) != 0;
}

bool expects_any() {
  constexpr SignalSet kRoutine = kFaults | signal_bit(SIGABRT) | signal_bit(SIGINT) |
                                 signal_bit(SIGPIPE) | signal_bit(SIGCHLD) | signal_bit(SIGWINCH) |
                                 signal_bit(SIGSYS) | signal_bit(32) | signal_bit(33);
  return (handled & ~kRoutine) != 0;
}

[[gnu::noinline]] void apply_masks() {
  SignalSet mask = ~reserved;
  for (const Thread* thread : threads::all()) {
    mask &= thread->blocked;
  }
  if (mask != kernel_mask) {
    kernel_mask = mask;
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask);
  }
}

void on_switch(const Thread& previous) {
  const stack_t& stack = threads::current().signal_stack;
  if (stack.ss_sp != previous.signal_stack.ss_sp) {
    sys(SYS_sigaltstack, &stack, nullptr);
  }
}

void prepare_return(ucontext_t& context) {
  std::memcpy(&context.uc_sigmask, &kernel_mask, sizeof kernel_mask);
  context.uc_stack = threads::current().signal_stack;
}

void prepare_exec() {
  stop_ticking();
  kernel_mask = threads::current().blocked & ~signal_bit(SIGSYS);
  sys(SYS_rt_sigprocmask, SIG_SETMASK, &kernel_mask, nullptr, sizeof kernel_mask);
}

void enter_forked_child() {
  tick_timer = -1;
  tick_period = 0;
  pending = 0;
  threads::current().pending = 0;
  refresh_any_pending();
  apply_masks();
}

void resume_ticking() {
  tick_timer = -1;
  if (const Nanoseconds period = std::exchange(tick_period, 0); period != 0) {
    tick_every(period);
  }
}

void send_to_thread(Thread& thread, const siginfo_t& info) {
  details[info.si_signo] = info;
  thread.pending |= signal_bit(info.si_signo);
  any_pending = true;
}

SignalSet pending_for(const Thread& thread) { return thread.pending | share_of(thread); }

bool is_pending_for(const Thread& thread) {
  return any_pending && (pending_for(thread) & ~thread.blocked) != 0;
}

[[gnu::noinline]] std::optional<siginfo_t> take(SignalSet wanted) {
  Thread& thread = threads::current();
  const SignalSet found = pending_for(thread) & wanted;
  if (found == 0) {
    return std::nullopt;
  }
  const int signal = std::countr_zero(found) + 1;
  if ((thread.pending & signal_bit(signal)) != 0) {
    thread.pending &= ~signal_bit(signal);
  } else {
    pending.fetch_and(~signal_bit(signal));
  }
  refresh_any_pending();
  return details[signal];
}

[[gnu::noinline]] bool run_handler(const siginfo_t& info, Delivery delivery) {
  siginfo_t copy = info;
  journal::write({.kind = EventKind::signal,
                  .subject = static_cast<std::uint32_t>(info.si_signo),
                  .value = openings,
                  .detail = static_cast<std::int64_t>(delivery),
                  .data = text_of(bytes_of(copy))});
  const bool restart =
      !is_handled(info.si_signo) || (actions[info.si_signo].flags & SA_RESTART) != 0;
  ucontext_t blank{};
  ucontext_t* trap = threads::current().trap;
  run_handler_now(info.si_signo, &copy, trap != nullptr ? trap : &blank);
  return restart;
}

void run_handler_now(int signal, siginfo_t* info, void* context) {
  if (!is_handled(signal)) {
    return;
  }
  const SignalAction action = actions[signal];
  if ((action.flags & SA_RESETHAND) != 0) {
    const SignalAction by_default{};
    set_action(signal, &by_default, nullptr);
  }
  Thread& thread = threads::current();
  const SignalSet blocked = thread.blocked;
  thread.blocked |= action.mask | ((action.flags & SA_NODEFER) != 0 ? 0 : signal_bit(signal));
  {
    const BusyScope in_program(false);
    const stack_t& stack = thread.signal_stack;
    const auto here = reinterpret_cast<std::uintptr_t>(&action);
    const auto base = reinterpret_cast<std::uintptr_t>(stack.ss_sp);
    const bool move = (action.flags & SA_ONSTACK) != 0 && (stack.ss_flags & SS_DISABLE) == 0 &&
                      here - base >= stack.ss_size;
    halfdone_call_on_stack(signal, info, context, action.handler,
                           move ? (base + stack.ss_size) & ~std::uintptr_t{15} : 0);
  }
  thread.blocked = blocked;
  apply_masks();
}

void tick_every(Nanoseconds period) {
  if (period == tick_period) {
    return;
  }
  if (tick_timer < 0) {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGSYS;
    sys(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &tick_timer);
  }
  tick_period = period;
  const itimerspec every{to_timespec(period), to_timespec(period)};
  sys(SYS_timer_settime, tick_timer, 0, &every, nullptr);
}

}  // namespace halfdone::probe::signals
