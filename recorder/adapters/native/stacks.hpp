#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/event.hpp"

// Machine stacks as await stacks.
namespace halfdone::native {

// Whether this is a native process of a run with detail.
inline bool gathers = false;

struct Here {
  StackId stack = 0;
  bool in_blocking_pool = false;
};
// Of the calling thread.
Here here();

struct Function {
  std::string name;
  std::uintptr_t address;
};
// The executable's functions that have these plain names.
std::vector<Function> find_functions(const std::vector<std::string_view>& names);

}  // namespace halfdone::native
