#pragma once

#include "recorder/adapters/native/traits.hpp"

// Cargo and CTest are run once and for real, and what they start for testing is followed as if each
// had been the command. So is each test of a binary that holds several.
namespace halfdone::world {

// Whether this process is to run unfollowed: it is such a launcher, or one of its compilers.
bool step_aside(char** arguments, char** environment);

// Runs each of the program's tests as a process of its own, and exits. Returns if that is not to
// be.
void run_each_test(char** arguments, char** environment, native::Harness harness);

}  // namespace halfdone::world
