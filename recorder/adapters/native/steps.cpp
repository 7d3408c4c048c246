#include "recorder/adapters/native/steps.hpp"

#include <linux/futex.h>
#include <pthread.h>

#include <map>
#include <memory>
#include <unordered_map>
#include <utility>

#include "recorder/adapters/native.h"
#include "recorder/adapters/native/stacks.hpp"
#include "recorder/adapters/native/tokio.hpp"
#include "recorder/adapters/registry.hpp"
#include "recorder/probe/backend.hpp"
#include "recorder/probe/busy.hpp"
#include "recorder/probe/dispatch.hpp"
#include "recorder/symbols/native_frames.hpp"

namespace halfdone::native {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

struct Stepping {
  bool nameless = false;
  StackId leaf = 0;  // the most telling of those that this step waits at
  StackId waits_at = 0;
  std::uint64_t steps = 0;
};

struct State {
  std::unordered_map<TaskId, Stepping> tasks;
  std::map<std::pair<ResourceId, bool>, std::pair<TaskId, std::uint64_t>> awaited;  // and its step
  TaskId parked = 0;
  bool has_begun = false;
};

State& state() { return immortal<State>(); }

// A task that races its work against a timer waits at both. The order of the two may be random.
void offer_leaf(TaskId task, StackId stack) {
  const auto rank = [](StackId one) {
    return std::tuple(one == 0, symbols::waits_for_timer(facts_of(one).function),
                      symbols::is_race(facts_of(facts_of(one).caller).function),
                      facts_of(one).site);
  };
  StackId& leaf = state().tasks[task].leaf;
  leaf = rank(stack) < rank(leaf) ? stack : leaf;
}

HalfdoneAct next_act(TaskId task, bool before_step) {
  if (!halfdone_may_inject()) {
    return HALFDONE_GO_ON;
  }
  ++orders_asked;
  const HalfdoneAct act = halfdone_next_order(before_step ? task : 0).act;
  if (act == HALFDONE_CANCEL || act == HALFDONE_RESTART) {
    halfdone_cancel_requested(task, static_cast<std::uint8_t>(Canceller::injection), 0);
  }
  state().parked = act == HALFDONE_PARK ? task : state().parked;
  return act;
}

struct Parked {
  TaskId task;
  void (*wake)(void*);
  void* data;
};

// A release comes when all of the program's threads wait, so it needs one of its own.
void* keep_parked(void* given) {
  const std::unique_ptr<Parked> parked(static_cast<Parked*>(given));
  threads::current().keeps = parked->task;
  while (next_act(parked->task, false) != HALFDONE_RELEASE) {
    dispatch(Syscall::of(SYS_futex, &releases, FUTEX_WAIT_PRIVATE, 0, nullptr));
  }
  parked->wake(parked->data);
  return nullptr;
}

}  // namespace

TaskId start_nameless_task(TaskId parent, std::uint16_t flags) {
  const TaskId task = start_task("task", parent, 0, flags);
  state().tasks[task].nameless = true;
  return task;
}

Waiter waiter_for(const probe::Resource& resource, bool outgoing) {
  const auto [task, step] = state().awaited[{resource.id, outgoing}];
  const auto found = state().tasks.find(task);
  return found != state().tasks.end() && found->second.steps == step
             ? Waiter{task, found->second.waits_at}
             : Waiter{};
}

}  // namespace halfdone::native

using namespace halfdone;          // NOLINT(google-build-using-namespace)
using namespace halfdone::native;  // NOLINT(google-build-using-namespace)

bool halfdone_is_following() { return is_intercepting(); }

uint32_t halfdone_native_task(const char* name, bool cancellable) {
  const BusyScope busy;
  if (!std::exchange(state().has_begun, true) && gathers) {
    tokio::watch_tasks();
  }
  const TaskId parent = halfdone_running_task();
  const std::uint16_t flags = cancellable ? kHasCanceller : kUncancellable;
  const TaskId task =
      name != nullptr ? start_task(name, parent, parent != 0 ? halfdone_native_stack() : 0, flags)
                      : start_nameless_task(parent, flags);
  latest_root = parent == 0 ? task : latest_root;
  return task;
}

HalfdoneAct halfdone_before_step(uint32_t task) {
  const BusyScope busy;
  const HalfdoneAct act = next_act(task, true);
  state().tasks[task].steps += act != HALFDONE_PARK ? 1 : 0;
  return act;
}

void halfdone_waits_here() {
  const BusyScope busy;
  if (gathers && halfdone_running_task() != 0) {
    offer_leaf(halfdone_running_task(), here().stack);
  }
}

HalfdoneAct halfdone_after_step(uint32_t task, uint32_t stack, bool cleaning_up) {
  const BusyScope busy;
  Stepping& stepping = state().tasks[task];
  // A future that is polled again need not register again.
  stepping.waits_at = stack != 0 ? stack : stepping.leaf != 0 ? stepping.leaf : stepping.waits_at;
  stepping.leaf = 0;
  if (stepping.waits_at != 0 && std::exchange(stepping.nameless, false)) {
    rename_task(task, facts_of(stepping.waits_at).root);
  }
  halfdone_task_suspended(task, stepping.waits_at, 0, cleaning_up);
  if (const TaskId outer = halfdone_running_task(); outer != 0) {
    offer_leaf(outer, stepping.waits_at);
  }
  return next_act(task, false);
}

void halfdone_park(void (*wake)(void*), void* data) {
  pthread_t keeper{};
  pthread_create(&keeper, nullptr, keep_parked, new Parked{state().parked, wake, data});
  pthread_detach(keeper);
}

void halfdone_task_awaits(uint32_t task, int descriptor, bool outgoing) {
  const BusyScope busy;
  if (const probe::Resource* resource = gathers ? resources::find(descriptor) : nullptr) {
    state().awaited[{resource->id, outgoing}] = {task, state().tasks[task].steps};
  }
}
