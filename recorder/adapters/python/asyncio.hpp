#pragma once

#include "recorder/adapters/python/api.hpp"

namespace halfdone::python {

// Starts reporting asyncio's tasks and timers. `parts` is the dict that the glue's
// `follow_asyncio` makes.
void follow_asyncio(Object* parts);

}  // namespace halfdone::python
