#pragma once

#include <cstdint>

// Hooks on functions of the program, with no rebuild and no ptrace: a breakpoint that the probe
// catches itself, and steps over. All threads share one kernel thread, so none can slip past.
namespace halfdone::native::tripwires {

using Word = std::uintptr_t;

// Called as the function is entered, with its first argument.
using Observer = void (*)(Word function, Word first);
void observe(Word function, Observer observer);

// Called in the function's place. That must take at most five words, and return at most one.
using StandIn = Word (*)(Word, Word, Word, Word, Word, Word function);
void replace(Word function, StandIn stand_in);

// Calls a function as if it had no tripwire.
Word call_past(Word function, Word first, Word second = 0, Word third = 0, Word fourth = 0,
               Word fifth = 0);

}  // namespace halfdone::native::tripwires
