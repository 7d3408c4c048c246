#pragma once

#include <poll.h>
#include <ucontext.h>

#include <csignal>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "formats/event.hpp"

namespace halfdone::probe {

inline constexpr Nanoseconds kNever = std::numeric_limits<Nanoseconds>::max();

using SignalSet = std::uint64_t;

// What a parked thread waits for.
struct Wait {
  WaitTarget target = WaitTarget::time;
  Nanoseconds deadline = kNever;  // on the program's monotonic clock
  std::span<pollfd> descriptors{};
  Nanoseconds recheck = 0;  // for what cannot be polled: look again after this much real time
  bool real_time = false;   // the probe's own wait, whose time must not be skipped
};

enum class ThreadState : std::uint8_t { runnable, waiting, ended };

struct Thread {
  ThreadId id = 0;
  ThreadState state{};
  void* saved_stack = nullptr;
  std::uintptr_t tls = 0;
  ucontext_t* trap = nullptr;
  std::uint32_t* clear_on_exit = nullptr;

  const Wait* wait = nullptr;
  const std::uint32_t* futex = nullptr;  // cleared by the wake
  std::uint32_t futex_bits = 0;
  std::uint64_t futex_ticket = 0;

  SignalSet blocked = 0;
  SignalSet pending = 0;
  stack_t signal_stack{.ss_flags = SS_DISABLE};

  TaskId task = 0;
  std::vector<TaskId> outer_tasks;  // that started the running one eagerly
  TaskId keeps = 0;                 // the parked task that it is there to release
  std::uint32_t open_tasks = 0;
  bool timers_first = false;  // its event loop runs a turn's timers before that turn's tasks
  bool loading_code = false;
  bool unlogged = false;  // inside a library call that is logged as a whole
  int* spawn_error = nullptr;
};

// The program's threads all run on one kernel thread, each on its own stack and thread-local
// storage. A parked thread is therefore plain memory: it survives a fork, and switching to it
// takes no system call. The back end decides when to switch.
namespace threads {

inline Thread* running = nullptr;
inline Thread& current() { return *running; }

void adopt_main();

// False on a thread that the probe did not see started.
inline bool is_managed() {
  return running != nullptr &&
         running->tls == reinterpret_cast<std::uintptr_t>(__builtin_thread_pointer());
}

// In order of creation.
const std::vector<Thread*>& all();
Thread* by_id(ThreadId id);

// Ids that the program sees. They lie above the kernel's, but for the first thread's.
int visible_id(const Thread& thread);
Thread* by_visible_id(int id);

// The new thread returns from the current trap, on `stack`, once it is first switched to.
Thread& create(void* stack, std::uintptr_t tls);
void switch_to(Thread& next);
void end_current();
void keep_only_current();

// Returns how many it woke.
int wake_futex(const std::uint32_t* address, int most, std::uint32_t bits);

}  // namespace threads
}  // namespace halfdone::probe
