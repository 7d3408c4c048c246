#pragma once

namespace halfdone::python {

// Does nothing unless this process holds a CPython that has not started yet.
void attach();

}  // namespace halfdone::python
