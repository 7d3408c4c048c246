// Gets the glue running inside CPython, with nothing added to its environment or its path.
#include "recorder/adapters/python/adapter.hpp"

#include <dlfcn.h>

#include <cerrno>
#include <cstdlib>
#include <string>

#include "recorder/adapters/abi.h"
#include "recorder/adapters/python/await_stack.hpp"
#include "recorder/adapters/python/native.hpp"
#include "recorder/adapters/python/stable_hash.hpp"
#include "recorder/probe/backend.hpp"
#include "recorder/probe/dispatch.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/paths.hpp"
#include "recorder/probe/start_up.hpp"

namespace halfdone::python {
namespace {

constexpr int kOldestMinor = 10;

void describe_hang() {
  if (Py_IsInitialized() != 0) {
    PyGILState_Ensure();
    call_glue("failures", "describe_hang", {});
  }
}

void describe_state(std::uint32_t snapshot) {
  const ErrorStash stash(true);
  call_glue("snapshots", "take", {Ref(PyLong_FromLong(snapshot)).get()});
}

// A system call is often made with the lock let go.
template <typename Work>
bool with_interpreter(Work work) {
  if (Py_IsInitialized() == 0) {
    return false;
  }
  const int lock = PyGILState_Ensure();
  bool result = false;
  {
    const ErrorStash stash(true);
    result = work();
  }
  PyGILState_Release(lock);
  return result;
}

probe::start_up::Caller caller() {
  using probe::start_up::Caller;
  Caller found = Caller::library;
  with_interpreter([&] {
    Ref outer;
    for (Object* frame = PyEval_GetFrame(); frame != nullptr && found == Caller::library;
         frame = outer.get()) {
      const Ref code(PyFrame_GetCode(frame));
      const std::string file = file_of_code(code.get());
      // A command's script, such as bin/pytest, only starts its library.
      const bool is_command =
          file.substr(0, file.rfind('/')).ends_with("/bin") && !file.ends_with(".py");
      if (file.starts_with("<frozen importlib")) {
        found = Caller::loadingLibrary;
      } else if (origin_of_code(code.get()) == static_cast<std::uint8_t>(Origin::program) &&
                 !is_command) {
        found = Caller::program;
      }
      outer = Ref(PyFrame_GetBack(frame));
    }
    return true;
  });
  return found;
}

bool ask_renewal(const char* question) {
  return with_interpreter([&] {
    const Ref answer = call_glue("renewal", question, {});
    return answer && PyLong_AsLong(answer.get()) == 1;
  });
}

bool wants_pid() { return ask_renewal("wants_pid"); }
bool can_renew() { return ask_renewal("is_possible"); }

void renew() {
  with_interpreter([] { return static_cast<bool>(call_glue("renewal", "renew", {})); });
}

constexpr probe::start_up::Runtime kRuntime{caller, wants_pid, can_renew, renew};

int run_glue(void* /*unused*/) {
  constexpr int kFileInput = 257;
  Object* loader = PyDict_New();
  PyDict_SetItemString(loader, "__builtins__", PyEval_GetBuiltins());
  PyDict_SetItemString(loader, "natives", make_natives().get());
  const Ref code(Py_CompileString(glue_source("loader"), "<halfdone>", kFileInput));
  if (code && Ref(PyEval_EvalCode(code.get(), loader, loader)).get() != nullptr) {
    set_glue_loader(kept_item(loader, "load"));
    call_glue("start", "start", {});
    probe::describe_hang = describe_hang;
    probe::describe_state = describe_state;
    if (probe::runtime_starting && halfdone_detail() != 0) {
      probe::start_up::runtime = &kRuntime;
    }
  } else {
    probe::journal::notice(NoticeKind::unfollowed, "the Python adapter did not load");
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
