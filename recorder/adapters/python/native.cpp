#include "recorder/adapters/python/native.hpp"

#include <dlfcn.h>
#include <sys/random.h>

#include <cstring>
#include <type_traits>

#include "recorder/adapters/abi.h"
#include "recorder/adapters/python/asyncio.hpp"
#include "recorder/adapters/python/await_stack.hpp"
#include "recorder/adapters/python/calls.hpp"
#include "recorder/adapters/python/hook.hpp"
#include "recorder/adapters/python/uvloop.hpp"
#include "recorder/probe/dispatch.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/paths.hpp"

extern "C" [[gnu::visibility("hidden")]] const char halfdone_python_glue[];

namespace halfdone::python {
namespace {

Object* load_module = nullptr;

template <typename Value>
Value from_python(Object* object) {
  if constexpr (std::is_same_v<Value, Object*>) {
    return object;
  } else if constexpr (std::is_same_v<Value, bool>) {
    return object == true_object;
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return static_cast<Value>(PyLong_AsLong(object));
  } else {
    return text_of(object);
  }
}

template <typename Value>
Object* to_python(Value value) {
  if constexpr (std::is_same_v<Value, Object*>) {
    return value;
  } else if constexpr (std::is_same_v<Value, bool>) {
    return Ref::share(value ? true_object : false_object).release();
  } else if constexpr (std::is_arithmetic_v<Value>) {
    return PyLong_FromLong(static_cast<long>(value));
  } else {
    return value != nullptr ? PyUnicode_DecodeFSDefault(value) : new_none();
  }
}

template <typename Result, typename... Parameters>
Object* invoke(Result (*function)(Parameters...), Object* const* given) {
  return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    if constexpr (std::is_void_v<Result>) {
      function(from_python<Parameters>(given[kIndex])...);
      return new_none();
    } else {
      return to_python(function(from_python<Parameters>(given[kIndex])...));
    }
  }(std::index_sequence_for<Parameters...>());
}

template <auto kFunction>
Object* exposed(Object* /*self*/, Object* const* given, std::intptr_t /*count*/) {
  return invoke(kFunction, given);
}

Object* around_loading(const HookedCall& call) {
  const bool was_loading = halfdone_loading_code(true);
  Object* result = call.run();
  halfdone_loading_code(was_loading);
  return result;
}

// A new worker would else finish a short job before the thread that started it had even gone on,
// and the await of that job would be no boundary.
Object* around_worker(const HookedCall& call) {
  void* state = PyEval_SaveThread();
  probe::dispatch({SYS_sched_yield});
  PyEval_RestoreThread(state);
  follow_calls();
  return call.run();
}

Object* around_observed(const HookedCall& call) {
  Object* result = call.run();
  if (result != nullptr) {
    Object* arguments[] = {result, call.argument(0), call.argument(1), call.argument(2)};
    call_glue(call.observer, arguments, std::size(arguments));
  }
  return result;
}

Object* loading_code(Object* original) { return make_hook(original, through<around_loading>); }
Object* yielding_first(Object* original) { return make_hook(original, through<around_worker>); }
Object* observed(Object* original, Object* observer) {
  return make_hook(original, through<around_observed>, observer);
}
void observe_method(Object* type, const char* name, Object* observer) {
  hook_method(type, name, through<around_observed>, observer);
}

// OpenSSL mixes addresses into its generator, which no replay has again.
void divert_openssl(const char* module) {
  struct Method {
    int (*seed)(const void*, int);
    int (*bytes)(unsigned char*, int);
    void (*cleanup)();
    int (*add)(const void*, int, double);
    int (*pseudo_bytes)(unsigned char*, int);
    int (*status)();
  };
  constexpr auto kFromKernel = [](unsigned char* bytes, int size) {
    return getrandom(bytes, size, 0) == size ? 1 : 0;
  };
  static const Method method{
      [](const void*, int) { return 1; },         kFromKernel, nullptr,
      [](const void*, int, double) { return 1; }, kFromKernel, [] { return 1; }};
  void* library = dlopen(*module != '\0' ? module : nullptr, RTLD_LAZY | RTLD_NOLOAD);
  if (void* set = library != nullptr ? dlsym(library, "RAND_set_rand_method") : nullptr) {
    reinterpret_cast<int (*)(const Method*)>(set)(&method);
  }
}

// Python names a thread by its pthread_t, which is where its thread-local storage begins.
void thread_waits(std::uintptr_t identity, StackId stack) {
  for (const probe::Thread* thread : probe::threads::all()) {
    if (thread->tls == identity) {
      probe::journal::write({EventKind::threadWait, 1, thread->id, stack});
    }
  }
}

Object* next_order(TaskId stepping) {
  const HalfdoneOrder order = halfdone_next_order(stepping);
  return order.act == HALFDONE_GO_ON ? new_none()
                                     : Py_BuildValue("iII", order.act, order.task, order.call);
}

void task_suspended(TaskId task, Object* coroutine, Object* cancellation) {
  halfdone_task_suspended(
      task, await_stack(coroutine), 0,
      cancellation != none && holds_exception(coroutine, static_cast<Type*>(cancellation)));
}

// clang-format off
#define HALFDONE_OWN(name) {#name, exposed<name>}
#define HALFDONE_ABI(name) {#name, exposed<halfdone_##name>}
const MethodDef kNative[] = {
    HALFDONE_OWN(glue_source), HALFDONE_OWN(loading_code), HALFDONE_OWN(yielding_first),
    HALFDONE_OWN(observed), HALFDONE_OWN(observe_method), HALFDONE_OWN(divert_openssl),
    HALFDONE_OWN(thread_waits), HALFDONE_OWN(next_order), HALFDONE_OWN(task_suspended),
    {"add_script", exposed<probe::add_script>},

    HALFDONE_OWN(set_standard_library), HALFDONE_OWN(learn_frame_layout), HALFDONE_OWN(stack_with),
    HALFDONE_OWN(origin_of_code), HALFDONE_OWN(await_links), HALFDONE_OWN(mark_frames),
    HALFDONE_OWN(replace_reference),

    HALFDONE_OWN(prepare_calls), HALFDONE_OWN(follow_calls), HALFDONE_OWN(forget_code),
    HALFDONE_OWN(expect_call), HALFDONE_OWN(current_stack),

    HALFDONE_OWN(follow_asyncio), HALFDONE_OWN(id_of_task), HALFDONE_OWN(observe_steps),
    HALFDONE_OWN(observe_awaits), HALFDONE_OWN(follow_uvloop), HALFDONE_OWN(uvloop_runs),
    HALFDONE_OWN(uvloop_closes), HALFDONE_OWN(timer_armed), HALFDONE_OWN(timer_postponement),
    HALFDONE_OWN(fire_timer),

    HALFDONE_ABI(task_started), HALFDONE_ABI(task_resumed), HALFDONE_ABI(task_ended),
    HALFDONE_ABI(running_task), HALFDONE_ABI(cancel_requested), HALFDONE_ABI(timers_come_first),
    HALFDONE_ABI(schedule_seed), HALFDONE_ABI(timer_set), HALFDONE_ABI(timer_postponed),
    HALFDONE_ABI(timer_fired), HALFDONE_ABI(timer_cancelled), HALFDONE_ABI(failure),
    HALFDONE_ABI(may_inject), HALFDONE_ABI(has_injected), HALFDONE_ABI(injection_landing),
    HALFDONE_ABI(variable_looked_up), HALFDONE_ABI(notice), HALFDONE_ABI(detail),
    HALFDONE_ABI(may_quote), HALFDONE_ABI(declare), HALFDONE_ABI(given_name),
    HALFDONE_ABI(may_be_named), HALFDONE_ABI(function), HALFDONE_ABI(roles), HALFDONE_ABI(job),
    HALFDONE_ABI(name_object), HALFDONE_ABI(fingerprint), HALFDONE_ABI(call_started),
    HALFDONE_ABI(call_ended), HALFDONE_ABI(task_linked), HALFDONE_ABI(result_undelivered),
    HALFDONE_ABI(state), HALFDONE_ABI(skips_other_tests), HALFDONE_ABI(skips_test_runners_end),
    HALFDONE_ABI(skips_finalization), HALFDONE_ABI(skips_owner_search),
};
// clang-format on

}  // namespace

Ref make_natives() {
  Ref natives(PyDict_New());
  for (const MethodDef& definition : kNative) {
    PyDict_SetItemString(natives.get(), definition.name,
                         Ref(PyCFunction_NewEx(&definition, nullptr, nullptr)).get());
  }
  return natives;
}

const char* glue_source(const char* name) {
  for (const char* entry = halfdone_python_glue; *entry != '\0';) {
    const char* text = entry + std::strlen(entry) + 1;
    if (std::strcmp(entry, name) == 0) {
      return text;
    }
    entry = text + std::strlen(text) + 1;
  }
  return nullptr;
}

void set_glue_loader(Object* load) { load_module = load; }

Ref call_glue(const char* module, const char* function, std::initializer_list<Object*> arguments) {
  const Ref name(PyUnicode_InternFromString(module));
  Object* argument = name.get();
  const Ref loaded = call_glue(load_module, &argument, 1);
  const Ref callee =
      loaded ? Ref(PyObject_GetAttr(loaded.get(), Ref(PyUnicode_InternFromString(function)).get()))
             : Ref();
  return callee ? call_glue(callee.get(), arguments.begin(), arguments.size()) : Ref();
}

}  // namespace halfdone::python
