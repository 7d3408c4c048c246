#include "recorder/adapters/python/asyncio.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <unordered_map>

#include "recorder/adapters/abi.h"
#include "recorder/adapters/python/await_stack.hpp"
#include "recorder/adapters/python/hook.hpp"
#include "recorder/probe/busy.hpp"

namespace halfdone::python {
namespace {

constinit Name callback_name("_callback");
constinit Name cancel_name("cancel");
constinit Name self_name("__self__");
constinit Name function_name("__name__");
constinit Name qualified_name("__qualname__");
constinit Name coroutine_name("_coro");
constinit Name state_name("_state");
constinit Name waiter_name("_fut_waiter");
constinit Name exception_name("_exception");
constinit Name pending_state("PENDING");
constinit Name cancelled_state("CANCELLED");

struct Parts {
  Type* native_task;
  Type* python_task;
  Type* future;
  Type* cancelled_error;
  Type* timer_handle;
  Object* wake_sleeper;
  Object* find_task;
  Object* postpone;
  Object* task_failed;
  Initialiser init_native_task;
  const Type* step_wrapper;
  const MethodDef* wakeup;
};
constinit Parts parts{};

struct Followed {
  TaskId id = 0;
  bool struck = false;  // the injection landed in it
};

struct Timer {
  TimerId id;
  Object* owner;  // null for a plain sleep; only a key, since it may be gone
  TaskId owner_id;
  bool sleep;
  bool was_due = false;
};

struct State {
  std::unordered_map<Object*, Followed> tasks;
  // Until another task takes the address: cancelling a finished task shows that the program would.
  std::unordered_map<Object*, TaskId> finished;
  std::unordered_map<Object*, Timer> timers;
  Object* running = nullptr;
  Canceller canceller = Canceller::shutdown;  // who a cancel request made now would come from
  TimerId firing = 0;
};

State& state() { return probe::immortal<State>(); }

Followed& follow_new(Object* task, Object* coroutine) {
  const bool plain = coroutine != nullptr && coroutine->type == PyCoro_Type;
  const Ref name = plain ? qualified_name.of(coroutine) : Ref();
  const char* fallback = coroutine != nullptr ? coroutine->type->name : "?";
  return state().tasks[task] = {halfdone_task_started(name ? text_of(name.get()) : fallback)};
}

bool is_pending(Object* task) { return state_name.of(task).get() == pending_state.get(); }

// The table holds addresses, not references, so only asyncio can say that a task is still there.
Ref find_alive(const Object* task) {
  const Ref address(PyLong_FromLong(reinterpret_cast<long>(task)));
  Object* argument = address.get();
  return call_glue(parts.find_task, &argument, 1);
}

// Null for a task that has ended.
Followed* follow(Object* task) {
  if (const auto found = state().tasks.find(task); found != state().tasks.end()) {
    return &found->second;
  }
  return is_pending(task) ? &follow_new(task, coroutine_name.of(task).get()) : nullptr;
}

void strike(Object* task, Followed& followed) {
  followed.struck = true;
  mark_frames(coroutine_name.of(task).get());
}

void report_end(Object* task, TaskId id) {
  state().tasks.erase(task);
  state().finished[task] = id;
  const Ref error = exception_name.of(task);
  if (error) {
    const Ref number(PyLong_FromLong(id));
    Object* arguments[] = {number.get(), error.get()};
    call_glue(parts.task_failed, arguments, 2);
  }
  const TaskOutcome outcome = error ? TaskOutcome::failed
                              : state_name.of(task).get() == cancelled_state.get()
                                  ? TaskOutcome::cancelled
                                  : TaskOutcome::returned;
  halfdone_task_ended(id, static_cast<std::uint8_t>(outcome));
}

void report_step(Object* task, const Followed& followed) {
  if (!is_pending(task)) {
    report_end(task, followed.id);
    return;
  }
  const Ref coroutine = coroutine_name.of(task);
  const Ref waiter = waiter_name.of(task);
  const bool plain = !waiter || waiter.get()->type == parts.future;
  const auto awaited = plain ? state().tasks.end() : state().tasks.find(waiter.get());
  halfdone_task_suspended(
      followed.id, await_stack(coroutine.get()),
      awaited != state().tasks.end() ? awaited->second.id : 0,
      followed.struck && holds_exception(coroutine.get(), parts.cancelled_error));
}

// Runs one step of a task; `step` returns whether it raised.
template <typename Step>
[[gnu::always_inline]] inline void run_step(Object* task, const Followed& followed, Step step) {
  Object* outer = std::exchange(state().running, task);
  halfdone_task_resumed(followed.id);
  const ErrorStash stash(step());
  state().running = outer;
  report_step(task, followed);
}

// The task that a handle's callback makes take a step, if any.
Ref task_stepped_by(Object* callback) {
  if (callback->type == PyMethod_Type) {
    const auto* method = static_cast<BoundMethod*>(callback);
    if (PyType_IsSubtype(method->self->type, parts.python_task) == 0) {
      return {};
    }
    const Ref name = function_name.of(method->function);
    return std::string_view(text_of(name.get())).starts_with("__") ? Ref::share(method->self)
                                                                   : Ref();
  }
  if (callback->type == PyCFunction_Type) {
    const auto* method = static_cast<BuiltinMethod*>(callback);
    if (parts.wakeup == nullptr && std::string_view(method->definition->name) == "task_wakeup") {
      parts.wakeup = method->definition;
    }
    return method->definition == parts.wakeup ? Ref::share(method->self) : Ref();
  }
  if (parts.step_wrapper == nullptr &&
      std::string_view(callback->type->name).ends_with("TaskStepMethWrapper")) {
    parts.step_wrapper = callback->type;
  }
  return callback->type == parts.step_wrapper ? self_name.of(callback) : Ref();
}

bool postpone(Object* handle) {
  const auto entry =
      halfdone_injection_landing() ? state().timers.find(handle) : state().timers.end();
  if (entry == state().timers.end() || std::exchange(entry->second.was_due, true)) {
    return false;
  }
  const std::int64_t by =
      halfdone_timer_postponed(entry->second.id, entry->second.owner_id, entry->second.sleep);
  if (by != 0) {
    const Ref nanoseconds(PyLong_FromLong(by));
    Object* arguments[] = {handle, nanoseconds.get()};
    call_glue(parts.postpone, arguments, 2);
  }
  return by != 0;
}

TimerId report_firing(Object* handle) {
  const auto entry = state().timers.extract(handle);
  if (!entry) {
    return 0;
  }
  const Timer& timer = entry.mapped();
  halfdone_timer_fired(timer.id);
  // A time-out need not cancel anything: it may only make its task stop waiting.
  const auto owner = state().tasks.find(timer.owner);
  if (halfdone_injection_landing() && owner != state().tasks.end() &&
      owner->second.id == timer.owner_id) {
    if (const Ref alive = find_alive(timer.owner)) {
      strike(alive.get(), owner->second);
    }
  }
  return timer.id;
}

[[gnu::always_inline]] inline Object* around_handle(const HookedCall& call) {
  Object* handle = call.argument(0);
  Object* result = nullptr;
  const auto run = [&] { return (result = call.run()) == nullptr; };
  const Ref task = [&] {
    const Ref callback = callback_name.of(handle);
    return callback ? task_stepped_by(callback.get()) : Ref();
  }();
  if (const Followed* followed = task ? follow(task.get()) : nullptr) {
    run_step(task.get(), *followed, run);
    return result;
  }
  if (postpone(handle)) {
    return new_none();
  }
  state().firing = handle->type == parts.timer_handle ? report_firing(handle) : 0;
  state().canceller = state().firing != 0 ? Canceller::timer : Canceller::callback;
  run();
  state().canceller = Canceller::shutdown;
  return result;
}

int init_task(Object* task, Object* arguments, Object* keywords) {
  Object* coroutine = PyTuple_GetItem(arguments, 0);
  if (coroutine == nullptr || coroutine->type != PyCoro_Type) {
    PyErr_Clear();
    state().tasks.erase(task);
    return parts.init_native_task(task, arguments, keywords);
  }
  const Followed& followed = follow_new(task, coroutine);
  int result = 0;
  const auto init = [&] {
    return (result = parts.init_native_task(task, arguments, keywords)) < 0;
  };
  if (keywords != nullptr && PyDict_GetItemString(keywords, "eager_start") == true_object) {
    run_step(task, followed, init);
  } else {
    init();
  }
  return result;
}

// A task that is destroyed while it is pending leaves its entry behind, and its address is reused.
Object* around_python_task_init(const HookedCall& call) {
  state().tasks.erase(call.argument(0));
  return call.run();
}

Object* around_cancel(const HookedCall& call) {
  Object* task = call.argument(0);
  const TaskId running = halfdone_running_task();
  const Canceller canceller = running != 0 ? Canceller::task : state().canceller;
  const auto report = [&](TaskId id) {
    halfdone_cancel_requested(id, static_cast<std::uint8_t>(canceller),
                              canceller == Canceller::timer ? state().firing : running);
  };
  if (const auto live = state().tasks.find(task); live != state().tasks.end()) {
    report(live->second.id);
    // A scope goes on cancelling from callbacks until its task has left it.
    if (halfdone_injection_landing() || (live->second.struck && canceller == Canceller::callback)) {
      strike(task, live->second);
    }
  } else if (const auto done = state().finished.find(task);
             done != state().finished.end() && !is_pending(task)) {
    report(done->second);
  }
  return call.run();
}

Object* around_call_at(const HookedCall& call) {
  constexpr double kLatest = 4e9;
  Object* handle = call.run();
  if (handle != nullptr && handle->type == parts.timer_handle) {
    const double when = PyFloat_AsDouble(call.argument(1));
    PyErr_Clear();
    const bool sleep = call.argument(2) == parts.wake_sleeper;
    const auto deadline = static_cast<std::int64_t>(std::fmax(std::fmin(when, kLatest), 0) * 1e9);
    state().timers[handle] = {halfdone_timer_set(deadline, sleep),
                              sleep ? nullptr : state().running, halfdone_running_task(), sleep};
  }
  return handle;
}

Object* around_timer_cancel(const HookedCall& call) {
  if (const auto entry = state().timers.extract(call.argument(0))) {
    halfdone_timer_cancelled(entry.mapped().id);
  }
  return call.run();
}

Object* around_turn(const HookedCall& call) {
  if (const TaskId victim = halfdone_begin_turn(); victim != 0) {
    const auto entry =
        std::ranges::find(state().tasks, victim, [](const auto& one) { return one.second.id; });
    if (const Ref task = entry != state().tasks.end() ? find_alive(entry->first) : Ref()) {
      state().canceller = Canceller::injection;
      call_glue(cancel_name.of(task.get()).get(), nullptr, 0);
      state().canceller = Canceller::shutdown;
    }
  }
  return call.run();
}

}  // namespace

void follow_asyncio(Object* given) {
  const auto part = [&](const char* name) {
    return Ref::share(PyDict_GetItemString(given, name)).release();
  };
  const auto type = [&](const char* name) { return static_cast<Type*>(part(name)); };
  parts.python_task = type("python_task");
  parts.future = type("future");
  parts.cancelled_error = type("cancelled_error");
  parts.timer_handle = type("timer_handle");
  parts.wake_sleeper = part("wake_sleeper");
  parts.find_task = part("find_task");
  parts.postpone = part("postpone");
  parts.task_failed = part("task_failed");

  hook_method(part("handle"), "_run", through<around_handle>);
  hook_method(parts.timer_handle, "cancel", through<around_timer_cancel>);
  hook_method(part("loop"), "call_at", through<around_call_at>);
  hook_method(parts.python_task, "__init__", through<around_python_task_init>);
  hook_method(parts.python_task, "cancel", through<around_cancel>);
  if (Type* task = type("task"); task != parts.python_task && parts.native_task == nullptr) {
    parts.native_task = task;
    parts.init_native_task = std::exchange(task->init, init_task);
    hook_method(task, "cancel", through<around_cancel>);
  }
  if (halfdone_may_inject()) {
    hook_method(part("loop"), "_run_once", through<around_turn>);
  }
}

}  // namespace halfdone::python
