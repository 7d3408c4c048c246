#pragma once

#include "recorder/adapters/python/api.hpp"

// uvloop runs asyncio's tasks, but its handles and its turns are native code.
namespace halfdone::python {

// Returns whether it can be followed. `library` is the path of its extension module.
bool follow_uvloop(Object* loop_type, Object* timer_type, const char* library);

// `capsule` holds the loop's uv_loop_t.
void uvloop_runs(Object* capsule, bool running);
void uvloop_closes(Object* capsule);

}  // namespace halfdone::python
