#pragma once

#include <span>

#include "recorder/adapters/python/api.hpp"

namespace halfdone::python {

// One call of a hooked function.
struct HookedCall {
  Object* original;
  Object* observer;
  Object* const* arguments;
  std::size_t flagged_count;
  Object* keywords;

  [[nodiscard]] std::span<Object* const> positional() const {
    return {arguments, flagged_count & ~(std::size_t{1} << 63)};
  }
  [[nodiscard]] Object* argument(std::size_t index) const {
    return index < positional().size() ? arguments[index] : none;
  }
  [[nodiscard]] Object* run() const {
    return PyObject_Vectorcall(original, arguments, flagged_count, keywords);
  }
};

using Around = Object* (*)(const HookedCall&);

// A callable that stands in for a function or method, and adds no frame to tracebacks. It has the
// original's attributes, and keeps the original and the observer for good.
Object* make_hook(Object* original, Around around, Object* observer = nullptr);

// Puts a hook on a method, also of a type that Python code may not change.
void hook_method(Object* type, const char* name, Around around);

}  // namespace halfdone::python
