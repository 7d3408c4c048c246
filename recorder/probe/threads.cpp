#include "recorder/probe/threads.hpp"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <memory>

#include "recorder/probe/busy.hpp"
#include "recorder/probe/identity.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/signals.hpp"
#include "recorder/probe/sys.hpp"

extern "C" void halfdone_switch_stack(void** save, void* resume);
extern "C" [[noreturn]] void halfdone_enter_program(const greg_t* registers);

namespace halfdone::probe::threads {
namespace {

constexpr int kFirstVirtualId = 1 << 22;  // PID_MAX_LIMIT

// What halfdone_switch_stack pops, then what a new thread starts from.
struct FirstFrame {
  std::uint32_t mxcsr;
  std::uint32_t x87_control;
  std::array<std::uint64_t, 6> callee_saved;
  void (*entry)();
  std::uint64_t no_caller;
};

struct Registers {
  gregset_t values;
};

struct State {
  std::vector<Thread*> threads;
  std::unique_ptr<Thread> ended;  // freed later: it is still running when it ends
  ThreadId last_id = 0;
  ThreadId leader = 0;
  int tid_in_libc = 0;
  bool can_write_fs = false;
};

State& state() { return immortal<State>(); }

Thread& add(std::uintptr_t tls) {
  auto* thread = new Thread{.id = ++state().last_id, .tls = tls};
  state().threads.push_back(thread);
  journal::define(Definition::thread,
                  {.subject = thread->id, .value = running != nullptr ? running->id : 0});
  return *thread;
}

[[noreturn]] void begin_thread() {
  const auto* registers = reinterpret_cast<const Registers*>(current().trap);
  current().trap = nullptr;
  probe_busy = false;
  halfdone_enter_program(registers->values);
}

}  // namespace

void adopt_main() {
  state().can_write_fs = (getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE) != 0;
  state().tid_in_libc = static_cast<int>(sys(SYS_gettid));
  running = &add(reinterpret_cast<std::uintptr_t>(__builtin_thread_pointer()));
  state().leader = running->id;
  sys(SYS_prctl, PR_GET_TID_ADDRESS, &running->clear_on_exit);
}

const std::vector<Thread*>& all() { return state().threads; }

Thread* by_id(ThreadId id) {
  const auto found = std::ranges::lower_bound(all(), id, {}, &Thread::id);
  return found != all().end() && (*found)->id == id ? *found : nullptr;
}

int visible_id(const Thread& thread) {
  return thread.id == state().leader ? visible_pid()
                                     : kFirstVirtualId + static_cast<int>(thread.id);
}

Thread* by_visible_id(int id) {
  if (id > kFirstVirtualId) {
    return by_id(id - kFirstVirtualId);
  }
  return id == state().tid_in_libc || id == visible_pid() ? by_id(state().leader) : nullptr;
}

Thread& create(void* stack, std::uintptr_t tls) {
  const mcontext_t& trapped = current().trap->uc_mcontext;
  constexpr std::uintptr_t kRedZone = 128;
  const std::uintptr_t top = reinterpret_cast<std::uintptr_t>(stack) - kRedZone;
  auto* registers = reinterpret_cast<Registers*>((top - sizeof(Registers)) & ~std::uintptr_t{15});
  std::memcpy(registers->values, trapped.gregs, sizeof trapped.gregs);
  registers->values[REG_RSP] = reinterpret_cast<greg_t>(stack);

  Thread& thread = add(tls);
  thread.saved_stack = new (reinterpret_cast<FirstFrame*>(registers) - 1)
      FirstFrame{trapped.fpregs->mxcsr, trapped.fpregs->cwd, {}, begin_thread, 0};
  thread.trap = reinterpret_cast<ucontext_t*>(registers);
  thread.blocked = current().blocked;
  journal::write({.kind = EventKind::threadStart, .subject = thread.id});
  return thread;
}

void switch_to(Thread& next) {
  Thread& previous = current();
  journal::write({.kind = EventKind::threadSwitch, .subject = next.id});
  running = &next;
  signals::on_switch(previous);
  if (state().can_write_fs) {
    asm volatile("wrfsbase %0" : : "r"(next.tls) : "memory");
  } else {
    sys(SYS_arch_prctl, ARCH_SET_FS, next.tls);
  }
  halfdone_switch_stack(&previous.saved_stack, next.saved_stack);
}

void end_current() {
  Thread& thread = current();
  thread.state = ThreadState::ended;
  std::erase(state().threads, &thread);
  state().ended.reset(&thread);
  journal::write({.kind = EventKind::threadEnd, .subject = thread.id});
  if (thread.clear_on_exit != nullptr) {
    *thread.clear_on_exit = 0;
    wake_futex(thread.clear_on_exit, INT_MAX, ~0U);
  }
}

void keep_only_current() {
  state().threads = {running};
  state().leader = running->id;
  state().tid_in_libc = static_cast<int>(sys(SYS_gettid));
}

int wake_futex(const std::uint32_t* address, int most, std::uint32_t bits) {
  int woken = 0;
  for (; woken < most; ++woken) {
    Thread* longest = nullptr;
    for (Thread* thread : all()) {
      if (thread->futex == address && (thread->futex_bits & bits) != 0 &&
          (longest == nullptr || thread->futex_ticket < longest->futex_ticket)) {
        longest = thread;
      }
    }
    if (longest == nullptr) {
      break;
    }
    longest->futex = nullptr;
    longest->state = ThreadState::runnable;
  }
  return woken;
}

}  // namespace halfdone::probe::threads
