#pragma once

#include <cstdint>
#include <vector>

namespace halfdone::native {

struct Trace {
  std::vector<std::uintptr_t> addresses;  // innermost first
  std::uint64_t hash = 0;
};

// Of the running thread. It holds until the next call.
const Trace& current_trace();

}  // namespace halfdone::native
