// Unwinding reads a table for each frame, and a loop meets the same few stacks again and again. So
// each trace is kept with the places where its return addresses lay. If the stack is as deep, and
// they are all still there, it is the same stack.
#include "recorder/adapters/native/unwinding.hpp"

#include <ucontext.h>
#include <unwind.h>

#include <algorithm>
#include <list>
#include <unordered_map>

#include "recorder/probe/busy.hpp"
#include "recorder/probe/hash.hpp"

namespace halfdone::native {
namespace {

constexpr std::size_t kMostFrames = 512;
constexpr std::size_t kMostAtOneDepth = 64;

struct Word {
  const std::uintptr_t* place;
  std::uintptr_t value;
};

struct Unwound {
  Trace trace;
  std::vector<Word> words;    // innermost first, so each shows that the next is on a live stack
  std::uintptr_t callee = 0;  // where the frame before began
  bool is_checkable = true;
};

void note_word(Unwound& unwound, std::uintptr_t place, std::uintptr_t value) {
  const auto* word = reinterpret_cast<const std::uintptr_t*>(place);
  unwound.is_checkable = unwound.is_checkable && *word == value;
  unwound.words.push_back({word, value});
}

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* result) {
  Unwound& unwound = *static_cast<Unwound*>(result);
  Trace& trace = unwound.trace;
  int interrupted = 0;
  const std::uintptr_t next = _Unwind_GetIPInfo(context, &interrupted);
  const std::uintptr_t top = _Unwind_GetCFA(context);
  if (interrupted != 0) {
    // A signal handler returns to a stack that begins with the interrupted registers.
    const std::uintptr_t registers = unwound.callee + offsetof(ucontext_t, uc_mcontext.gregs);
    note_word(unwound, registers + (REG_RIP * sizeof(greg_t)), next);
    note_word(unwound, registers + (REG_RSP * sizeof(greg_t)), top);
  } else if (next != 0 && !trace.addresses.empty()) {
    note_word(unwound, top - sizeof next, next);
  }
  unwound.callee = top;
  // A return address may already belong to the next line.
  trace.addresses.push_back(interrupted != 0 ? next : next - 1);
  trace.hash = probe::mix(trace.hash, next);
  return trace.addresses.size() < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

bool is_current(const Unwound& unwound) {
  return unwound.is_checkable && std::ranges::all_of(unwound.words, [](const Word& word) {
           return *word.place == word.value;
         });
}

}  // namespace

[[gnu::noinline]] const Trace& current_trace() {
  using ByDepth = std::unordered_map<const void*, std::list<Unwound>>;
  std::list<Unwound>& known = probe::immortal<ByDepth>()[__builtin_frame_address(0)];
  if (const auto same = std::ranges::find_if(known, is_current); same != known.end()) {
    known.splice(known.begin(), known, same);
  } else {
    known.resize(std::min(known.size(), kMostAtOneDepth));
    _Unwind_Backtrace(add_frame, &known.emplace_front());
  }
  return known.front().trace;
}

}  // namespace halfdone::native
