#include <cmath>

#include "recorder/adapters/python/asyncio.hpp"
#include "recorder/adapters/python/hook.hpp"
#include "recorder/adapters/python/native.hpp"

namespace halfdone::python {
namespace {

constinit Name callback_name("_callback");
constinit Name arguments_name("_args");
constinit Name context_name("_context");

Type* timer_handle = nullptr;
Object* wake_sleeper = nullptr;
bool may_inject = false;

struct Timer {
  TimerId id;
  Object* owner;  // null for a plain sleep; only a key, since it may be gone
  TaskId owner_id;
  bool sleep;
  bool was_due = false;
};

// By handle.
std::unordered_map<Object*, Timer>& timers() {
  return probe::immortal<std::unordered_map<Object*, Timer>>();
}

TimerId report_firing(Object* handle) {
  const auto entry = timers().extract(handle);
  if (!entry) {
    return 0;
  }
  const Timer& timer = entry.mapped();
  halfdone_timer_fired(timer.id);
  // A time-out need not cancel anything: it may only make its task stop waiting.
  if (halfdone_injection_landing()) {
    strike_if_alive(timer.owner, timer.owner_id);
  }
  return timer.id;
}

template <typename Callback>
Object* run_callback(TimerId firing, Callback callback) {
  tasks().firing = firing;
  const Canceller outer =
      std::exchange(tasks().canceller, firing != 0 ? Canceller::timer : Canceller::callback);
  Object* result = callback();
  tasks().canceller = outer;
  return result;
}

[[gnu::always_inline]] inline Object* around_handle(const HookedCall& call) {
  Object* handle = call.argument(0);
  const Ref task = [&] {
    const Ref callback = callback_name.of(handle);
    return callback ? task_stepped_by(callback.get()) : Ref();
  }();
  if (const Followed* followed = task ? follow(task.get()) : nullptr) {
    if (may_inject && is_parked_before_step(*followed)) [[unlikely]] {
      keep_step(task.get(), callback_name.of(handle).get(), arguments_name.of(handle).get(),
                context_name.of(handle).get());
      return new_none();
    }
    Object* result = nullptr;
    run_step(task.get(), *followed, [&] { return (result = call.run()) == nullptr; });
    return result;
  }
  if (const Nanoseconds by = timer_postponement(handle); by != 0) {
    call_glue("asyncio_loop", "postpone", {handle, Ref(PyLong_FromLong(by)).get()});
    return new_none();
  }
  return run_callback(handle->type == timer_handle ? report_firing(handle) : 0,
                      [&] { return call.run(); });
}

Object* around_call_at(const HookedCall& call) {
  constexpr double kLatest = 4e9;
  Object* handle = call.run();
  if (handle != nullptr && handle->type == timer_handle) {
    const double when = PyFloat_AsDouble(call.argument(1));
    PyErr_Clear();
    timer_armed(handle, static_cast<Nanoseconds>(std::fmax(std::fmin(when, kLatest), 0) * 1e9),
                call.argument(2) == wake_sleeper);
  }
  return handle;
}

Object* around_timer_cancel(const HookedCall& call) {
  if (const auto entry = timers().extract(call.argument(0))) {
    halfdone_timer_cancelled(entry.mapped().id);
  }
  return call.run();
}

Object* around_turn(const HookedCall& call) {
  carry_out(halfdone_next_order(0));
  return call.run();
}

}  // namespace

void timer_armed(Object* handle, Nanoseconds deadline, bool sleep) {
  timers()[handle] = {halfdone_timer_set(deadline, sleep), sleep ? nullptr : tasks().running,
                      halfdone_running_task(), sleep};
}

void follow_timer_cancels(Object* timer_type) {
  hook_method(timer_type, "cancel", through<around_timer_cancel>);
}

Nanoseconds timer_postponement(Object* handle) {
  const auto entry = halfdone_injection_landing() ? timers().find(handle) : timers().end();
  if (entry == timers().end() || std::exchange(entry->second.was_due, true)) {
    return 0;
  }
  return halfdone_timer_postponed(entry->second.id, entry->second.owner_id, entry->second.sleep);
}

Object* fire_timer(Object* handle, Object* callback, Object* arguments) {
  const TimerId timer = report_firing(handle);
  return timer == 0
             ? new_none()  // it was cancelled while it was postponed
             : run_callback(timer, [&] { return PyObject_Call(callback, arguments, nullptr); });
}

void follow_asyncio(Object* parts) {
  timer_handle = static_cast<Type*>(kept_item(parts, "timer_handle"));
  wake_sleeper = kept_item(parts, "wake_sleeper");
  may_inject = halfdone_may_inject();
  follow_tasks(parts);
  follow_timer_cancels(timer_handle);
  hook_method(kept_item(parts, "handle"), "_run", through<around_handle>);
  hook_method(kept_item(parts, "loop"), "call_at", through<around_call_at>);
  if (may_inject) {
    hook_method(kept_item(parts, "loop"), "_run_once", through<around_turn>);
  }
}

}  // namespace halfdone::python
