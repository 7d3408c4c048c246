// Futexes, on the probe's own queues.
#include <linux/futex.h>

#include <climits>

#include "recorder/probe/clock.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/syscalls/families.hpp"

namespace halfdone::probe {
namespace {

std::uint64_t tickets = 0;

bool reaches_other_processes(const Syscall& call) {
  return (call.args[1] & FUTEX_PRIVATE_FLAG) == 0 && is_shared_memory(call.pointer<void>(0));
}

long wait_on(const Syscall& call, bool absolute, std::uint32_t bits) {
  const auto* word = call.pointer<const std::uint32_t>(0);
  const auto* limit = call.pointer<const timespec>(3);
  if (limit != nullptr && !is_valid(*limit)) {
    return -EINVAL;
  }
  if (*word != static_cast<std::uint32_t>(call.args[2])) {
    return -EAGAIN;
  }
  const clockid_t clock =
      (call.args[1] & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
  const Nanoseconds timeout = limit == nullptr ? -1
                              : absolute       ? time_until(clock, *limit)
                                               : to_nanoseconds(*limit);
  reset_idle_calls();
  if (reaches_other_processes(call)) {
    return backend->perform(
        {.kind = EventKind::wait, .syscall = call, .detail = timeout == 0 ? 1 : timeout});
  }
  Thread& thread = threads::current();
  thread.futex = word;
  thread.futex_bits = bits;
  thread.futex_ticket = ++tickets;
  const long result = backend->wait(WaitTarget::lock, timeout);
  const bool woken = thread.futex == nullptr;
  thread.futex = nullptr;
  return woken ? 0 : result;
}

long wake(const Syscall& call, int most, std::uint32_t bits) {
  const int woken = threads::wake_futex(call.pointer<std::uint32_t>(0), std::max(most, 1), bits);
  if (reaches_other_processes(call)) {
    sys(SYS_futex, call.args[0], FUTEX_WAKE, most);
  }
  return woken;
}

long on_futex(const Syscall& call) {
  switch (call.args[1] & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
      return wait_on(call, false, ~0U);
    case FUTEX_WAIT_BITSET:
      return wait_on(call, true, call.args[5]);
    case FUTEX_WAKE:
      return wake(call, call.integer(2), ~0U);
    case FUTEX_WAKE_BITSET:
      return wake(call, call.integer(2), call.args[5]);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
      // Waking is always allowed in place of moving.
      return wake(call, INT_MAX, ~0U);
    default:
      journal::notice(NoticeKind::remark,
                      "the program asked for a priority-inheriting or compound futex operation, "
                      "and was told that the kernel lacks it");
      return -ENOSYS;
  }
}

long on_yield(const Syscall& /*call*/) {
  reset_idle_calls();
  backend->yield();
  return 0;
}

}  // namespace

void add_futex_calls(HandlerTable& table) {
  table.set({SYS_futex}, on_futex);
  table.set({SYS_sched_yield}, on_yield);
}

}  // namespace halfdone::probe
