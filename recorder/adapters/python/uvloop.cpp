#include "recorder/adapters/python/uvloop.hpp"

#include <dlfcn.h>

#include <unordered_map>
#include <vector>

#include "recorder/adapters/python/asyncio.hpp"
#include "recorder/adapters/python/hook.hpp"

namespace halfdone::python {
namespace {

// libuv is linked into uvloop, and these have been stable since its 1.0.
struct Libuv {
  std::size_t (*handle_size)(int type);
  int (*prepare_init)(void* loop, void* handle);
  int (*prepare_start)(void* handle, void (*callback)(void*));
  void (*unref)(void* handle);
  void (*close)(void* handle, void (*callback)(void*));
};
constinit Libuv libuv{};
constexpr int kPrepareHandle = 9;

Object* step_runner = nullptr;

// By loop. Each runs just before its loop polls, which is where a turn begins.
using Preparers = std::unordered_map<void*, char*>;

// Is called as (context, callback, *arguments).
Object* run_scheduled_step(Object* /*self*/, Object* const* given, std::intptr_t count) {
  Object* result = nullptr;
  const auto run = [&] {
    return (result = vectorcall(given[1], given + 2, count - 2, nullptr)) == nullptr;
  };
  const Ref task = task_stepped_by(given[1]);
  const Followed* followed = follow(task.get());
  if (followed == nullptr) {
    run();
  } else if (halfdone_may_inject() && is_parked_before_step(*followed)) {
    const Ref arguments(count > 2 ? Py_BuildValue("(O)", given[2]) : Py_BuildValue("()"));
    keep_step(task.get(), given[1], arguments.get(), given[0]);
    return new_none();
  } else {
    run_step(task.get(), *followed, run);
  }
  return result;
}

// A task schedules its steps as call_soon(callback, *arguments, context=context).
Object* around_call_soon(const HookedCall& call) {
  const auto given = call.positional();
  if (call.keywords == nullptr || given.size() < 2 || given.size() > 3 ||
      !task_stepped_by(given[1])) {
    return call.run();
  }
  Object* context = call.arguments[given.size()];
  Object* arguments[] = {given[0], step_runner, context, given[1], call.arguments[2], context};
  return vectorcall(call.original, arguments, given.size() + 2, call.keywords);
}

void before_poll(void* /*handle*/) {
  if (const HalfdoneOrder order = halfdone_next_order(0); order.act != HALFDONE_GO_ON) {
    const int state = PyGILState_Ensure();
    carry_out(order);
    PyGILState_Release(state);
  }
}

}  // namespace

bool follow_uvloop(Object* loop_type, Object* timer_type, const char* library) {
  void* module = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  const auto load = [&]<typename T>(T& target, const char* name) {
    return module != nullptr && (target = reinterpret_cast<T>(dlsym(module, name))) != nullptr;
  };
  if (!load(libuv.handle_size, "uv_handle_size") || !load(libuv.prepare_init, "uv_prepare_init") ||
      !load(libuv.prepare_start, "uv_prepare_start") || !load(libuv.unref, "uv_unref") ||
      !load(libuv.close, "uv_close")) {
    return false;
  }
  static const MethodDef runner{"run_step", run_scheduled_step};
  step_runner = PyCFunction_NewEx(&runner, nullptr, nullptr);
  hook_method(loop_type, "call_soon", through<around_call_soon>);
  follow_timer_cancels(timer_type);
  return true;
}

void uvloop_runs(Object* capsule, bool running) {
  halfdone_timers_come_first(running);
  tasks().canceller = running ? Canceller::callback : Canceller::shutdown;
  void* loop = PyCapsule_GetPointer(capsule, nullptr);
  if (halfdone_may_inject() && !probe::immortal<Preparers>().contains(loop)) {
    char* handle = new char[libuv.handle_size(kPrepareHandle)]();
    probe::immortal<Preparers>()[loop] = handle;
    libuv.prepare_init(loop, handle);
    libuv.prepare_start(handle, before_poll);
    libuv.unref(handle);
  }
}

void uvloop_closes(Object* capsule) {
  if (const auto entry =
          probe::immortal<Preparers>().extract(PyCapsule_GetPointer(capsule, nullptr))) {
    libuv.close(entry.mapped(), [](void* handle) { delete[] static_cast<char*>(handle); });
  }
}

}  // namespace halfdone::python
