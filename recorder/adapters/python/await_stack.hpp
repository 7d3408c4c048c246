#pragma once

#include <string>
#include <string_view>

#include "formats/event.hpp"
#include "recorder/adapters/python/api.hpp"

// What a suspended coroutine waits in. Nothing here runs any of the program's code.
namespace halfdone::python {

void set_standard_library(std::string_view folder);

// Since 3.11 a coroutine holds its frame, and asking for that makes an object of it. This finds
// where the instruction pointer lies in a sample, so that it can be read in place.
void learn_frame_layout(Object* suspended, Object* code, long code_size);

// An Origin.
std::uint8_t origin_of_code(Object* code);

std::string file_of_code(Object* code);
// The glue's own frames are left out.
StackId stack_with(StackId caller, Object* code, int line);
StackId await_stack(Object* coroutine);

// A list of the coroutines and generators that it waits through, from itself on.
Object* await_links(Object* coroutine);

// Puts another object in place of the nth word of `holder` that refers to `old`, and returns
// whether there was one. `size` is in bytes. The caller must keep both alive, and check the result:
// the word may be a stale one.
bool replace_reference(Object* holder, std::size_t size, Object* old, Object* replacement, int nth);

// Marks the frames that a cancellation lands in, so that the glue can tell its traceback from that
// of a later call. Holding on to the frames would keep their locals alive.
void mark_frames(Object* coroutine);

// Whether one of the frames holds an exception of this type, as it does while it cleans up.
bool holds_exception(Object* coroutine, Type* type);

}  // namespace halfdone::python
