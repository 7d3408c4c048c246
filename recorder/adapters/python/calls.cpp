#include "recorder/adapters/python/calls.hpp"

#include <algorithm>
#include <optional>
#include <ranges>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "recorder/adapters/abi.h"
#include "recorder/adapters/python/await_stack.hpp"
#include "recorder/probe/busy.hpp"
#include "recorder/probe/hash.hpp"
#include "recorder/probe/threads.hpp"

namespace halfdone::python {
namespace {

constexpr int kCallEvent = 0;
constexpr int kReturnEvent = 3;
constexpr int kBuiltinCallEvent = 4;
constexpr long kCoroutineFlag = 0x80;
constexpr long kResumableFlags = 0x20 | 0x80 | 0x100 | 0x200;
constexpr std::size_t kDeepest = 1000;
constexpr std::size_t kFramesOutsideTasks = 4;
// After an injection, these are looked at for a use of what an abandoned task still uses.
constexpr int kMostPlainCalls = 2000;

constinit Name flags_name("co_flags");
constinit Name bytecode_name("co_code");
constinit Name last_instruction("f_lasti");

struct Code {
  Origin origin{};
  bool coroutine = false;
  bool resumable = false;
  std::optional<bool> named;  // a contract may match it
  long start = -1;            // no call that begins has got past this instruction
  std::string bytecode;       // once it is needed
};

struct Sieve {
  Object* may_be_named = nullptr;
  Object* begin = nullptr;
  Object* end = nullptr;
  long resume_opcode = -1;
  std::string return_opcodes;

  std::unordered_map<Object*, Code> codes;
  std::unordered_map<std::uint64_t, StackId> stacks;
  std::unordered_map<const MethodDef*, bool> builtins;  // whether each has an effect
  std::unordered_set<Object*> expected;
  std::unordered_set<Object*> open;
  std::unordered_set<ThreadId> threads;
  int plain_calls = kMostPlainCalls;
};

Sieve& sieve() { return probe::immortal<Sieve>(); }

std::string bytes_in(Object* bytes) {
  return {PyBytes_AsString(bytes), static_cast<std::size_t>(PyBytes_Size(bytes))};
}

Code& code_of(Object* frame) {
  Ref object(PyFrame_GetCode(frame));
  const auto [entry, is_new] = sieve().codes.try_emplace(object.get());
  Code& code = entry->second;
  if (is_new) {
    const long flags = PyLong_AsLong(flags_name.of(object.get()).get());
    code.origin = static_cast<Origin>(origin_of_code(object.get()));
    code.coroutine = (flags & kCoroutineFlag) != 0;
    code.resumable = (flags & kResumableFlags) != 0;
    code.bytecode = code.coroutine ? bytes_in(bytecode_name.of(object.get()).get()) : "";
    for (std::size_t at = 0; code.start < 0 && at < code.bytecode.size(); at += 2) {
      code.start = static_cast<unsigned char>(code.bytecode[at]) == sieve().resume_opcode ? at : -1;
    }
    object.release();  // kept, so that no other can come to have its address
  }
  return code;
}

long instruction_of(Object* frame) { return PyLong_AsLong(last_instruction.of(frame).get()); }

Ref caller_of(Object* frame) { return Ref(PyFrame_GetBack(frame)); }

StackId stack_of(Object* innermost) {
  std::vector<Ref> frames;
  std::size_t in_task = 0;
  for (Ref frame = Ref::share(innermost); frame && frames.size() < kDeepest;) {
    Ref caller = caller_of(frame.get());
    in_task = code_of(frame.get()).coroutine ? frames.size() + 1 : in_task;
    frames.push_back(std::exchange(frame, std::move(caller)));
  }
  frames.resize(in_task != 0 ? in_task : std::min(frames.size(), kFramesOutsideTasks));
  StackId stack = 0;
  for (const Ref& each : frames | std::views::reverse) {
    const Ref code(PyFrame_GetCode(each.get()));
    const auto [known, is_new] = sieve().stacks.try_emplace(
        probe::mix(probe::mix(reinterpret_cast<std::uintptr_t>(code.get()), stack),
                   instruction_of(each.get())));
    if (is_new) {
      known->second = stack_with(stack, code.get(), PyFrame_GetLineNumber(each.get()));
    }
    stack = known->second;
  }
  return stack;
}

// Whether the program's own code awaits it, but for the runtime, or it is a task of its own.
bool is_awaited_by_program(Object* frame) {
  for (Ref caller = caller_of(frame); caller; caller = caller_of(caller.get())) {
    const Code& code = code_of(caller.get());
    if (!code.resumable || code.origin != Origin::runtime) {
      return !code.resumable || code.origin == Origin::program;
    }
  }
  return true;
}

bool is_plain_call_of_program(Object* frame) {
  const Ref caller = halfdone_has_injected() && sieve().plain_calls > 0 ? caller_of(frame) : Ref();
  return caller && code_of(caller.get()).origin == Origin::program && sieve().plain_calls-- > 0;
}

void on_call(Object* frame) {
  Code& code = code_of(frame);
  if (!code.named) {
    code.named = call_glue(sieve().may_be_named, &frame, 1).get() == true_object;
  }
  const bool own = code.origin != Origin::runtime;
  if (code.resumable && (!code.coroutine || instruction_of(frame) > code.start)) {
    return;
  }
  const bool wanted = code.coroutine &&
                      (sieve().expected.erase(frame) > 0 || (own && is_awaited_by_program(frame)));
  if (wanted || *code.named || (own && !code.coroutine && is_plain_call_of_program(frame))) {
    Object* arguments[] = {frame, wanted ? true_object : false_object};
    if (call_glue(sieve().begin, arguments, 2).get() == true_object) {
      sieve().open.insert(frame);
      return;
    }
  }
  if (code.coroutine) {
    sieve().open.erase(frame);  // one that was destroyed while suspended had this address
  }
}

// Only the instruction tells a return from a suspension and, in 3.12, from an exception.
void on_return(Object* frame, Object* value) {
  if (!sieve().open.contains(frame)) {
    return;
  }
  Code& code = code_of(frame);
  if (code.bytecode.empty()) {
    code.bytecode = bytes_in(bytecode_name.of(Ref(PyFrame_GetCode(frame)).get()).get());
  }
  const std::size_t at = std::clamp<long>(instruction_of(frame), 0, std::ssize(code.bytecode) - 1);
  const bool returns =
      value != nullptr && sieve().return_opcodes.find(code.bytecode[at]) != std::string::npos;
  const auto resumes_at = [&](std::size_t index) {
    return index < code.bytecode.size() &&
           static_cast<unsigned char>(code.bytecode[index]) == sieve().resume_opcode;
  };
  if (value != nullptr && !returns && code.resumable &&
      (sieve().resume_opcode < 0 || resumes_at(at) || resumes_at(at + 2))) {
    return;
  }
  sieve().open.erase(frame);
  Object* arguments[] = {frame, returns ? value : none, returns ? false_object : true_object};
  call_glue(sieve().end, arguments, 3);
}

// The probe sees the system call with the interpreter unlocked, when no stack can be taken.
void on_builtin_call(Object* frame, Object* builtin) {
  constexpr std::string_view kEffective[] = {"write",
                                             "writelines",
                                             "flush",
                                             "send",
                                             "sendall",
                                             "sendmsg",
                                             "recv",
                                             "recv_into",
                                             "connect",
                                             "open",
                                             "replace",
                                             "rename",
                                             "start_new_thread",
                                             "start_joinable_thread",
                                             "fork_exec",
                                             "posix_spawn"};
  if (halfdone_running_task() != 0 && PyType_IsSubtype(builtin->type, PyCFunction_Type) != 0) {
    const MethodDef* definition = static_cast<BuiltinMethod*>(builtin)->definition;
    const auto [known, is_new] = sieve().builtins.try_emplace(definition);
    known->second = is_new ? std::ranges::count(kEffective, definition->name) > 0 : known->second;
    if (known->second) {
      halfdone_site(stack_of(frame));
    }
  }
}

int on_event(Object* /*unused*/, Object* frame, int event, Object* value) {
  if ((event == kCallEvent || event == kReturnEvent || event == kBuiltinCallEvent) &&
      probe::threads::is_managed()) {
    const ErrorStash stash(true);
    event == kCallEvent     ? on_call(frame)
    : event == kReturnEvent ? on_return(frame, value)
                            : on_builtin_call(frame, value);
  }
  return 0;
}

bool has_detail() { return halfdone_detail() != static_cast<std::uint8_t>(Detail::none); }

}  // namespace

void prepare_calls(Object* parts) {
  sieve().may_be_named = kept_item(parts, "may_be_named");
  sieve().begin = kept_item(parts, "begin");
  sieve().end = kept_item(parts, "end");
  sieve().resume_opcode = PyLong_AsLong(kept_item(parts, "resume"));
  sieve().return_opcodes = bytes_in(kept_item(parts, "returns"));
}

void follow_calls() {
  if (has_detail() && sieve().begin != nullptr &&
      sieve().threads.insert(probe::threads::current().id).second) {
    PyEval_SetProfile(on_event, nullptr);
  }
}

void forget_code() {
  for (auto& [object, code] : sieve().codes) {
    code.named.reset();
  }
}

void expect_call(Object* frame) { sieve().expected.insert(frame); }

StackId current_stack() {
  return has_detail() && sieve().begin != nullptr ? stack_of(PyEval_GetFrame()) : 0;
}

}  // namespace halfdone::python
