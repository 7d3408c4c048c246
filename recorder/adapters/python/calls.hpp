#pragma once

#include "formats/event.hpp"
#include "recorder/adapters/python/api.hpp"

// Sees calls begin and end, in a run with detail, through the interpreter's profile hook. Nothing
// of the program's is replaced. This part only sifts; glue/calls.py reports what it lets through.
namespace halfdone::python {

// `parts` is the dict that glue/calls.py makes.
void prepare_calls(Object* parts);

// From now on, on this thread. It does nothing in a run with no detail.
void follow_calls();

// A contract has been declared, so each function must be judged again.
void forget_code();
// Reports this coroutine's frame when it starts, whoever awaits it.
void expect_call(Object* frame);

// Of the running code, from its task's first frame; 0 in a run with no detail.
StackId current_stack();

}  // namespace halfdone::python
