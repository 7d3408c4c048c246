#pragma once

#include "formats/event.hpp"

// Says which task, and which of its awaits, each thing that a native process does is for. Where no
// adapter knows the task, it is inferred from the stack.
namespace halfdone::native {

// Starts gathering, in a run with detail.
void attach(bool links_adapter);

// Returns the task, or 0 if the stack tells of none. Only what `is_async` shows a new one.
TaskId note_site(StackId stack, bool is_async = true);

}  // namespace halfdone::native
