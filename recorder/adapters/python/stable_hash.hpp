#pragma once

namespace halfdone::python {

// Python hashes most objects by address, so the order of a set of tasks changes with anything that
// moves the heap. This hashes them by their type's name and by how many of that type were hashed
// before. It must run before Python starts, for every type to inherit it.
void stabilise_hashes();

}  // namespace halfdone::python
