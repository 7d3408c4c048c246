// Sending, blocking and waiting for signals.
#include "recorder/probe/signals.hpp"

#include <sys/signalfd.h>

#include "recorder/probe/clock.hpp"
#include "recorder/probe/identity.hpp"
#include "recorder/probe/syscalls/families.hpp"

namespace halfdone::probe {
namespace {

constexpr SignalSet kUnblockable = signal_bit(SIGKILL) | signal_bit(SIGSTOP);

void set_mask(SignalSet mask) {
  threads::current().blocked = mask & ~kUnblockable;
  signals::apply_masks();
}

void let_signals_in() {
  ++signals::openings;
  backend->deliver_signals();
}

long on_action(const Syscall& call) {
  return signals::set_action(call.integer(0), call.pointer<SignalAction>(1),
                             call.pointer<SignalAction>(2));
}

long on_mask(const Syscall& call) {
  const SignalSet before = threads::current().blocked;
  if (const auto* given = call.pointer<const SignalSet>(1)) {
    const int how = call.integer(0);
    if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) {
      return -EINVAL;
    }
    set_mask(how == SIG_BLOCK ? before | *given : how == SIG_UNBLOCK ? before & ~*given : *given);
  }
  if (auto* previous = call.pointer<SignalSet>(2)) {
    *previous = before;
  }
  if ((before & ~threads::current().blocked) != 0 && !threads::current().unlogged) {
    let_signals_in();
  }
  return 0;
}

long on_stack(const Syscall& call) {
  stack_t& own = threads::current().signal_stack;
  const stack_t before = own;
  if (const auto* stack = call.pointer<const stack_t>(0)) {
    if (const long result = sys(SYS_sigaltstack, stack, nullptr); failed(result)) {
      return result;
    }
    own = (stack->ss_flags & SS_DISABLE) != 0 ? stack_t{.ss_flags = SS_DISABLE} : *stack;
  }
  if (auto* previous = call.pointer<stack_t>(1)) {
    *previous = before;
    const auto here = reinterpret_cast<std::uintptr_t>(&before);
    if (here - reinterpret_cast<std::uintptr_t>(before.ss_sp) < before.ss_size) {
      previous->ss_flags |= SS_ONSTACK;
    }
  }
  return 0;
}

// A signal that the process sends itself is no input: the same happens in a replay, where the
// log says when its handler runs.
long signal_self(int signal, Thread* thread, const siginfo_t* given) {
  if (signal <= 0 || signal >= NSIG) {
    return signal == 0 ? 0 : -EINVAL;
  }
  const auto blocks = [&](const Thread* one) { return (one->blocked & signal_bit(signal)) != 0; };
  const bool blocked =
      thread != nullptr ? blocks(thread) : std::ranges::all_of(threads::all(), blocks);
  const bool handled = signals::is_handled(signal);
  if (backend->replaying() && (handled || blocked)) {
    // Left pending, it would strike again after the log has already delivered it.
  } else if (handled && thread != nullptr) {
    siginfo_t info{};
    info.si_signo = signal;
    info.si_code = SI_TKILL;
    info.si_pid = static_cast<pid_t>(sys(SYS_getpid));
    info.si_uid = sys(SYS_getuid);
    signals::send_to_thread(*thread, info);
  } else if (given != nullptr) {
    sys(SYS_rt_sigqueueinfo, sys(SYS_getpid), signal, given);
  } else {
    sys(SYS_kill, sys(SYS_getpid), signal);
  }
  let_signals_in();
  return 0;
}

long on_kill(const Syscall& call) {
  if (call.integer(0) == visible_pid()) {
    return signal_self(call.integer(1), nullptr,
                       call.number == SYS_rt_sigqueueinfo ? call.pointer<siginfo_t>(2) : nullptr);
  }
  return backend->perform({.syscall = call, .detail = call.integer(1)});
}

long on_kill_thread(const Syscall& call) {
  const std::size_t first = call.number == SYS_tkill ? 0 : 1;
  if (Thread* thread = threads::by_visible_id(call.integer(first))) {
    return signal_self(call.integer(first + 1), thread, nullptr);
  }
  return backend->perform({.syscall = call, .detail = call.integer(first + 1)});
}

long on_pending(const Syscall& call) {
  auto* set = call.pointer<SignalSet>(0);
  return backend->recall({.call = call.number, .outputs = output(call, 0, sizeof *set)}, [&] {
    const long result = call.run();
    if (!failed(result)) {
      *set |= signals::pending_for(threads::current()) & threads::current().blocked;
    }
    return result;
  });
}

long on_suspend(const Syscall& call) {
  const MaskScope masked(call.number == SYS_pause ? nullptr : call.pointer<SignalSet>(0));
  return backend->wait(WaitTarget::signal, -1);
}

long on_timed_wait(const Syscall& call) {
  const auto* limit = call.pointer<const timespec>(2);
  siginfo_t info{};
  const long result =
      backend->perform({.kind = EventKind::wait,
                        .syscall = Syscall::of(call.number, call.args[0], &info, 0, call.args[3]),
                        .detail = limit != nullptr ? to_nanoseconds(*limit) : -1,
                        .outputs = bytes_of(info)});
  if (!failed(result) && call.args[1] != 0) {
    *call.pointer<siginfo_t>(1) = info;
  }
  return result == -ETIMEDOUT ? -EAGAIN : result;
}

long on_signalfd(const Syscall& call) {
  if (Resource* existing = resources::find(call.integer(0))) {
    return control(call, *existing, 0);
  }
  return open_channel(call, ResourceType::device,
                      call.number == SYS_signalfd4 && (call.args[3] & SFD_CLOEXEC) != 0, true);
}

}  // namespace

MaskScope::MaskScope(const SignalSet* mask) : previous_(threads::current().blocked) {
  if (mask != nullptr) {
    set_mask(*mask);
  }
}

MaskScope::~MaskScope() {
  if (threads::current().blocked != previous_) {
    set_mask(previous_);
  }
}

void add_signal_mask_calls(HandlerTable& table) {
  table.set({SYS_rt_sigaction}, on_action);
  table.set({SYS_rt_sigprocmask}, on_mask);
  table.set({SYS_sigaltstack}, on_stack);
}

void add_signal_calls(HandlerTable& table) {
  table.set({SYS_kill, SYS_rt_sigqueueinfo}, on_kill);
  table.set({SYS_tkill, SYS_tgkill, SYS_rt_tgsigqueueinfo}, on_kill_thread);
  table.set({SYS_rt_sigpending}, on_pending);
  table.set({SYS_pause, SYS_rt_sigsuspend}, on_suspend);
  table.set({SYS_rt_sigtimedwait}, on_timed_wait);
  table.set({SYS_signalfd, SYS_signalfd4}, on_signalfd);
}

}  // namespace halfdone::probe
