#pragma once

#include <string_view>

#include "formats/event.hpp"
#include "recorder/adapters/python/api.hpp"

// What a suspended coroutine waits in. Nothing here runs any of the program's code.
namespace halfdone::python {

void set_standard_library(std::string_view folder);

// Since 3.11 a coroutine holds its frame, and asking for that makes an object of it. This finds
// where the instruction pointer lies in a sample, so that it can be read in place.
void learn_frame_layout(Object* suspended, Object* code, long code_size);

StackId stack_with(StackId caller, Object* code, int line);
StackId await_stack(Object* coroutine);

// Marks the frames that a cancellation lands in, so that the glue can tell its traceback from that
// of a later call. Holding on to the frames would keep their locals alive.
void mark_frames(Object* coroutine);

// Whether one of the frames holds an exception of this type, as it does while it cleans up.
bool holds_exception(Object* coroutine, Type* type);

}  // namespace halfdone::python
