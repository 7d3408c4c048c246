// Gets the glue running inside CPython, with nothing added to its environment or its path.
#include "recorder/adapters/python/adapter.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/random.h>

#include <cerrno>
#include <cstdlib>
#include <string>

#include "recorder/adapters/abi.h"
#include "recorder/adapters/python/asyncio.hpp"
#include "recorder/adapters/python/await_stack.hpp"
#include "recorder/adapters/python/hook.hpp"
#include "recorder/adapters/python/stable_hash.hpp"
#include "recorder/probe/dispatch.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/paths.hpp"

extern "C" [[gnu::visibility("hidden")]] const char halfdone_python_glue[];

namespace halfdone::python {
namespace {

using Arguments = Object* const*;

constexpr int kOldestMinor = 10;

Object* glue = nullptr;

std::uint32_t number(Object* value) { return PyLong_AsLong(value); }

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

// What glue.py declares as `Native`.
const MethodDef kNative[] = {
    {"loading_code", [](Object*, Arguments given,
                        std::intptr_t) { return make_hook(given[0], through<around_loading>); }},
    {"yielding_first", [](Object*, Arguments given,
                          std::intptr_t) { return make_hook(given[0], through<around_worker>); }},
    {"observed",
     [](Object*, Arguments given, std::intptr_t) {
       return make_hook(given[0], through<around_observed>, given[1]);
     }},
    {"follow_asyncio",
     [](Object*, Arguments given, std::intptr_t) {
       follow_asyncio(given[0]);
       return new_none();
     }},
    {"learn_frame_layout",
     [](Object*, Arguments given, std::intptr_t) {
       learn_frame_layout(given[0], given[1], PyLong_AsLong(given[2]));
       return new_none();
     }},
    {"set_standard_library",
     [](Object*, Arguments given, std::intptr_t) {
       set_standard_library(text_of(given[0]));
       return new_none();
     }},
    {"divert_openssl",
     [](Object*, Arguments given, std::intptr_t) {
       divert_openssl(text_of(given[0]));
       return new_none();
     }},
    {"add_script",
     [](Object*, Arguments given, std::intptr_t) {
       probe::add_script(text_of(given[0]));
       return new_none();
     }},
    {"looked_up",
     [](Object*, Arguments given, std::intptr_t) {
       halfdone_variable_looked_up(text_of(given[0]));
       return new_none();
     }},
    {"stack",
     [](Object*, Arguments given, std::intptr_t) {
       return PyLong_FromLong(
           stack_with(number(given[0]), given[1], static_cast<int>(number(given[2]))));
     }},
    {"failure",
     [](Object*, Arguments given, std::intptr_t) {
       halfdone_failure(number(given[0]), number(given[1]), number(given[2]),
                        given[3] == true_object, text_of(given[4]));
       return new_none();
     }},
    {"thread_waits",
     [](Object*, Arguments given, std::intptr_t) {
       // Python names a thread by its pthread_t, which is where its thread-local storage begins.
       for (const probe::Thread* thread : probe::threads::all()) {
         if (thread->tls == static_cast<std::uintptr_t>(PyLong_AsLong(given[0]))) {
           probe::journal::write({EventKind::threadWait, 1, thread->id, number(given[1])});
         }
       }
       return new_none();
     }},
    {"unfollowed",
     [](Object*, Arguments given, std::intptr_t) {
       probe::journal::notice(NoticeKind::unfollowed, text_of(given[0]));
       return new_none();
     }},
};

void describe_hang() {
  if (Py_IsInitialized() != 0) {
    PyGILState_Ensure();
    call_glue(PyDict_GetItemString(glue, "describe_hang"), nullptr, 0);
  }
}

int run_glue(void* /*unused*/) {
  constexpr int kFileInput = 257;
  glue = PyDict_New();
  const Ref native(PyDict_New());
  for (const MethodDef& definition : kNative) {
    PyDict_SetItemString(native.get(), definition.name,
                         Ref(PyCFunction_NewEx(&definition, nullptr, nullptr)).get());
  }
  PyDict_SetItemString(glue, "__builtins__", PyEval_GetBuiltins());
  const Ref code(Py_CompileString(halfdone_python_glue, "<halfdone>", kFileInput));
  if (code && Ref(PyEval_EvalCode(code.get(), glue, glue)).get() != nullptr) {
    Object* argument = native.get();
    call_glue(PyDict_GetItemString(glue, "start"), &argument, 1);
    probe::describe_hang = describe_hang;
  } else {
    probe::journal::notice(NoticeKind::unfollowed, "the asyncio adapter did not load");
  }
  probe::runtime_starting = false;
  return 0;
}

// Python looks for files as soon as it is up, and long before it can have imported asyncio.
void await_start() {
  if (Py_IsInitialized() != 0) {
    probe::on_path_lookup = nullptr;
    Py_AddPendingCall(run_glue, nullptr);
  }
}

const char* why_unsupported(const char* missing) {
  const std::string_view version = Py_GetVersion();
  if (!version.starts_with("3.") || std::strtol(&version[2], nullptr, 10) < kOldestMinor) {
    return "is older than 3.10";
  }
  if (dlsym(RTLD_DEFAULT, "_Py_DecRefShared") != nullptr) {
    return "is a free-threaded build";
  }
  return missing != nullptr ? "lacks part of the C API" : nullptr;
}

}  // namespace

void attach() {
  if (dlsym(RTLD_DEFAULT, "Py_GetVersion") == nullptr) {
    return;
  }
  if (const char* why = why_unsupported(load_api())) {
    probe::journal::notice(NoticeKind::unfollowed,
                           std::string("tasks are not followed, because this Python ") + why);
    return;
  }
  if (Py_IsInitialized() == 0) {
    stabilise_hashes();
  }
  // A program that only embeds Python may do much of its own before it starts it.
  const std::string_view program = program_invocation_short_name;
  probe::runtime_starting = program.find("python") != program.npos;
  probe::on_path_lookup = await_start;
}

}  // namespace halfdone::python
