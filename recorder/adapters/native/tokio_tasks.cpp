// A task is known by the address of its header, whose first word holds its state.
#include <atomic>
#include <unordered_map>

#include "recorder/adapters/native.h"
#include "recorder/adapters/native/stacks.hpp"
#include "recorder/adapters/native/steps.hpp"
#include "recorder/adapters/native/tokio.hpp"
#include "recorder/adapters/native/tripwires.hpp"
#include "recorder/probe/busy.hpp"
#include "recorder/probe/journal.hpp"

namespace halfdone::native::tokio {

using namespace probe;  // NOLINT(google-build-using-namespace)
using tripwires::call_past;
using tripwires::Word;

namespace {

// From runtime/task/state.rs, where they have been the same since tokio 1.0.
constexpr Word kRunning = 1;
constexpr Word kComplete = 2;
constexpr Word kNotified = 4;
constexpr Word kCancelled = 32;

struct Spawned {
  TaskId task = 0;  // 0 for one that is not followed
  bool in_call = false;
  bool cancelled = false;
};

struct State {
  std::unordered_map<Word, Spawned> tasks;
  Word clone_waker = 0;
  Word wake_by_ref = 0;
  Word drop_waker = 0;
};

State& state() { return immortal<State>(); }
std::atomic<Word>& flags(Word header) { return *reinterpret_cast<std::atomic<Word>*>(header); }

TaskId adopt(Word header) {
  if (here().in_blocking_pool) {
    return 0;
  }
  if ((flags(header) & (kRunning | kComplete | kNotified)) != kNotified) {
    journal::notice(NoticeKind::remark, "spawned tasks are not followed in this release of tokio");
    return 0;
  }
  call_past(state().clone_waker, header);  // so that it is there to be read after its last step
  const BusyScope busy;
  return start_nameless_task(latest_root, 0);
}

void note_cancel(Word header, Spawned& spawned, Canceller canceller) {
  if (spawned.task != 0 && !spawned.cancelled &&
      (canceller == Canceller::shutdown || (flags(header) & kCancelled) != 0)) {
    spawned.cancelled = true;
    halfdone_cancel_requested(spawned.task, static_cast<std::uint8_t>(canceller),
                              halfdone_running_task());
  }
}

void abort_task(Word header, Spawned& spawned) {
  spawned.cancelled = true;
  flags(header) |= kCancelled;
}

void step(Word function, Word header, Spawned& spawned) {
  if (spawned.task != 0) {
    halfdone_task_resumed(spawned.task);
  }
  spawned.in_call = true;
  call_past(function, header);
  spawned.in_call = false;
  if (spawned.task == 0) {
    state().tasks.erase(header);
  } else if ((flags(header) & kComplete) != 0) {
    halfdone_task_ended(spawned.task,
                        static_cast<std::uint8_t>(spawned.cancelled ? TaskOutcome::cancelled
                                                                    : TaskOutcome::returned));
    state().tasks.erase(header);
    call_past(state().drop_waker, header);
  } else if (halfdone_after_step(spawned.task, 0, false) == HALFDONE_CANCEL) {
    abort_task(header, spawned);
    call_past(state().wake_by_ref, header);
  }
}

// The poll that was left out held a reference, and had the task marked as scheduled.
void schedule_again(void* task) {
  const auto header = reinterpret_cast<Word>(task);
  flags(header) &= ~kNotified;
  call_past(state().wake_by_ref, header);
  call_past(state().drop_waker, header);
}

Word poll(Word header, Word /*second*/, Word /*third*/, Word /*fourth*/, Word /*fifth*/,
          Word function) {
  const bool is_new = !state().tasks.contains(header);
  Spawned& spawned = state().tasks[header];
  if (spawned.in_call) {
    return call_past(function, header);
  }
  spawned.task = is_new ? adopt(header) : spawned.task;
  note_cancel(header, spawned, Canceller::callback);
  const HalfdoneAct act =
      spawned.task != 0 && !spawned.cancelled ? halfdone_before_step(spawned.task) : HALFDONE_GO_ON;
  if (act == HALFDONE_PARK) {
    halfdone_park(schedule_again, reinterpret_cast<void*>(header));
    return 0;
  }
  if (act == HALFDONE_CANCEL) {
    abort_task(header, spawned);
  }
  step(function, header, spawned);
  return 0;
}

Word shut_down(Word header, Word /*second*/, Word /*third*/, Word /*fourth*/, Word /*fifth*/,
               Word function) {
  const auto found = state().tasks.find(header);
  if (found == state().tasks.end() || found->second.in_call) {
    return call_past(function, header);
  }
  note_cancel(header, found->second, Canceller::shutdown);
  step(function, header, found->second);
  return 0;
}

// Its argument is the header or points to that, as the optimiser likes.
Word abort_remotely(Word task, Word /*second*/, Word /*third*/, Word /*fourth*/, Word /*fifth*/,
                    Word function) {
  const Word header = state().tasks.contains(task) ? task : *reinterpret_cast<const Word*>(task);
  call_past(function, task);
  if (const auto found = state().tasks.find(header); found != state().tasks.end()) {
    note_cancel(header, found->second, Canceller::task);
  }
  return 0;
}

void on_waker_used(Word /*function*/, Word header) {
  const auto found = state().tasks.find(header);
  if (found != state().tasks.end() && found->second.task == halfdone_running_task()) {
    halfdone_waits_here();
  }
}

}  // namespace

void watch_tasks() {
  const std::vector<Function> found = find_functions(
      {"tokio::runtime::task::raw::poll", "tokio::runtime::task::harness::Harness::poll",
       "tokio::runtime::task::raw::shutdown", "tokio::runtime::task::harness::Harness::shutdown",
       "tokio::runtime::task::raw::RawTask::remote_abort",
       "tokio::runtime::task::waker::clone_waker", "tokio::runtime::task::waker::wake_by_ref",
       "tokio::runtime::task::waker::drop_waker"});
  State& self = state();
  for (const auto& [name, address] : found) {
    self.clone_waker = name.ends_with("clone_waker") ? address : self.clone_waker;
    self.wake_by_ref = name.ends_with("wake_by_ref") ? address : self.wake_by_ref;
    self.drop_waker = name.ends_with("drop_waker") ? address : self.drop_waker;
  }
  if (self.clone_waker == 0 || self.wake_by_ref == 0 || self.drop_waker == 0) {
    return;
  }
  for (const auto& [name, address] : found) {
    if (name.find("::waker::") == std::string::npos) {
      tripwires::replace(address, name.ends_with("poll")       ? poll
                                  : name.ends_with("shutdown") ? shut_down
                                                               : abort_remotely);
    } else if (!name.ends_with("drop_waker")) {
      tripwires::observe(address, on_waker_used);
    }
  }
}

}  // namespace halfdone::native::tokio
