#include <algorithm>
#include <string_view>

#include "recorder/adapters/python/asyncio.hpp"
#include "recorder/adapters/python/await_stack.hpp"
#include "recorder/adapters/python/calls.hpp"
#include "recorder/adapters/python/hook.hpp"
#include "recorder/adapters/python/native.hpp"

namespace halfdone::python {
namespace {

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
  Initialiser init_native_task;
  Object* (*await_native_task)(Object*);
  const Type* step_wrapper;
  const MethodDef* wakeup;
  Object* step_observer;
  Object* await_observer;
};
constinit Parts parts{};

Ref number(long value) { return Ref(PyLong_FromLong(value)); }

Followed& follow_new(Object* task, Object* coroutine) {
  follow_calls();
  if (parts.step_observer != nullptr) [[unlikely]] {
    call_glue("links", "watch", {task});
  }
  const bool plain = coroutine != nullptr && coroutine->type == PyCoro_Type;
  const Ref name = plain ? qualified_name.of(coroutine) : Ref();
  const char* fallback = coroutine != nullptr ? coroutine->type->name : "?";
  return tasks().open[task] = {
             halfdone_task_started(name ? text_of(name.get()) : fallback, current_stack())};
}

bool is_pending(Object* task) { return state_name.of(task).get() == pending_state.get(); }

// The table holds addresses, not references, so only asyncio can say that a task is still there.
Ref find_alive(const Object* task) {
  return call_glue("asyncio_loop", "find_task", {number(reinterpret_cast<long>(task)).get()});
}

void strike(Object* task, Followed& followed) {
  followed.struck = true;
  mark_frames(coroutine_name.of(task).get());
}

void report_end(Object* task, TaskId id) {
  tasks().open.erase(task);
  tasks().finished[task] = id;
  const Ref error = exception_name.of(task);
  if (error) {
    call_glue("failures", "report_task", {number(id).get(), error.get()});
  }
  const TaskOutcome outcome = error ? TaskOutcome::failed
                              : state_name.of(task).get() == cancelled_state.get()
                                  ? TaskOutcome::cancelled
                                  : TaskOutcome::returned;
  halfdone_task_ended(id, static_cast<std::uint8_t>(outcome));
}

int init_task(Object* task, Object* arguments, Object* keywords) {
  Object* coroutine = PyTuple_GetItem(arguments, 0);
  if (coroutine == nullptr || coroutine->type != PyCoro_Type) {
    PyErr_Clear();
    tasks().open.erase(task);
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
  tasks().open.erase(call.argument(0));
  return call.run();
}

Object* around_cancel(const HookedCall& call) {
  Object* task = call.argument(0);
  const TaskId running = halfdone_running_task();
  const Canceller canceller = running != 0 ? Canceller::task : tasks().canceller;
  const auto report = [&](TaskId id) {
    halfdone_cancel_requested(id, static_cast<std::uint8_t>(canceller),
                              canceller == Canceller::timer ? tasks().firing : running);
  };
  if (const auto live = tasks().open.find(task); live != tasks().open.end()) {
    report(live->second.id);
    // A scope goes on cancelling from callbacks until its task has left it.
    if (halfdone_injection_landing() || (live->second.struck && canceller == Canceller::callback)) {
      strike(task, live->second);
      if (parts.step_observer != nullptr) {
        call_glue("links", "note_cancelled", {task});
      }
    }
  } else if (const TaskId done = id_of_task(task); done != 0) {
    report(done);
  }
  return call.run();
}

}  // namespace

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

Followed* follow(Object* task) {
  if (const auto found = tasks().open.find(task); found != tasks().open.end()) {
    return &found->second;
  }
  return is_pending(task) ? &follow_new(task, coroutine_name.of(task).get()) : nullptr;
}

TaskId id_of_task(Object* task) {
  const auto is_a = [&](Type* type) {
    return type != nullptr && PyType_IsSubtype(task->type, type) != 0;
  };
  if (!is_a(parts.native_task) && !is_a(parts.python_task)) {
    return 0;
  }
  if (const auto live = tasks().open.find(task); live != tasks().open.end()) {
    return live->second.id;
  }
  const auto done = tasks().finished.find(task);
  return done != tasks().finished.end() && !is_pending(task) ? done->second : 0;
}

void report_step(Object* task, const Followed& followed) {
  if (parts.step_observer != nullptr && halfdone_has_injected()) [[unlikely]] {
    call_glue(parts.step_observer, nullptr, 0);
  }
  if (!is_pending(task)) {
    report_end(task, followed.id);
    return;
  }
  const Ref coroutine = coroutine_name.of(task);
  const Ref waiter = waiter_name.of(task);
  const bool plain = !waiter || waiter.get()->type == parts.future;
  const auto awaited = plain ? tasks().open.end() : tasks().open.find(waiter.get());
  halfdone_task_suspended(
      followed.id, await_stack(coroutine.get()),
      awaited != tasks().open.end() ? awaited->second.id : 0,
      followed.struck && holds_exception(coroutine.get(), parts.cancelled_error));
}

void strike_if_alive(Object* task, TaskId id) {
  const auto entry = tasks().open.find(task);
  if (entry != tasks().open.end() && entry->second.id == id) {
    if (const Ref alive = find_alive(task)) {
      strike(alive.get(), entry->second);
    }
  }
}

void carry_out(const HalfdoneOrder& order) {
  if (order.act == HALFDONE_GO_ON) {
    return;
  }
  const auto entry =
      std::ranges::find(tasks().open, order.task, [](const auto& one) { return one.second.id; });
  if (const Ref task = entry != tasks().open.end() ? find_alive(entry->first) : Ref()) {
    const Canceller outer = std::exchange(tasks().canceller, Canceller::injection);
    call_glue("asyncio_orders", "carry_out",
              {number(order.act).get(), task.get(), number(order.call).get()});
    tasks().canceller = outer;
  }
}

bool is_parked_before_step(const Followed& followed) {
  const HalfdoneOrder order = halfdone_next_order(followed.id);
  if (order.act != HALFDONE_PARK) {
    carry_out(order);
  }
  return order.act == HALFDONE_PARK;
}

void keep_step(Object* task, Object* callback, Object* arguments, Object* context) {
  call_glue("asyncio_orders", "keep_step", {task, callback, arguments, context});
}

void observe_steps(Object* observer) { parts.step_observer = Ref::share(observer).release(); }

void observe_awaits(Object* observer) {
  parts.await_observer = Ref::share(observer).release();
  if (parts.native_task != nullptr) {
    parts.await_native_task = std::exchange(*parts.native_task->await, [](Object* task) {
      call_glue(parts.await_observer, &task, 1);
      return parts.await_native_task(task);
    });
  }
}

void follow_tasks(Object* given) {
  const auto type = [&](const char* name) { return static_cast<Type*>(kept_item(given, name)); };
  parts.python_task = type("python_task");
  parts.future = type("future");
  parts.cancelled_error = type("cancelled_error");
  hook_method(parts.python_task, "__init__", through<around_python_task_init>);
  hook_method(parts.python_task, "cancel", through<around_cancel>);
  if (Type* task = type("task"); task != parts.python_task && parts.native_task == nullptr) {
    parts.native_task = task;
    parts.init_native_task = std::exchange(task->init, init_task);
    hook_method(task, "cancel", through<around_cancel>);
  }
}

}  // namespace halfdone::python
