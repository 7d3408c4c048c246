#pragma once

#include "recorder/adapters/python/api.hpp"

namespace halfdone::python {

// The functions that glue/native.pyi declares, by name.
Ref make_natives();

// The text of a module in glue/, or null.
const char* glue_source(const char* name);

// Calls a function of a module in glue/, which is loaded when it is first needed.
Ref call_glue(const char* module, const char* function, std::initializer_list<Object*> arguments);
void set_glue_loader(Object* load);

}  // namespace halfdone::python
