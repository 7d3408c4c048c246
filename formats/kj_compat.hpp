#pragma once

#include <kj/string.h>

#include <concepts>

// Under C++20, Cap'n Proto 0.9 counts on the compiler to reverse StringPtr's comparisons, which
// newer compilers no longer do for a class that also declares operator!=. Its own headers then fail
// to compile. As templates, these give way wherever the library has operators of its own.
namespace kj {

template <std::same_as<StringPtr> Text>
bool operator==(const char* left, const Text& right) {
  return right.operator==(StringPtr(left));
}

template <std::same_as<StringPtr> Text>
bool operator!=(const char* left, const Text& right) {
  return !right.operator==(StringPtr(left));
}

}  // namespace kj
