#pragma once

#include <span>

#include "recorder/adapters/python/api.hpp"
#include "recorder/probe/threads.hpp"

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
    return vectorcall(original, arguments, flagged_count, keywords);
  }
};

struct Hook : Object {
  Vectorcall entry;
  Object* original;
  Object* observer;
};

// One function for each, so that a hook adds a single native frame: see probe/wrappers.cpp.
template <Object* (*kAround)(const HookedCall&)>
Object* through(Object* self, Object* const* arguments, std::size_t count, Object* keywords) {
  const auto* hook = static_cast<Hook*>(self);
  const HookedCall call{hook->original, hook->observer, arguments, count, keywords};
  return probe::threads::is_managed() ? kAround(call) : call.run();
}

// A callable that stands in for a function or method, and adds no frame to tracebacks. It has the
// original's attributes, and keeps the original and the observer for good.
Object* make_hook(Object* original, Vectorcall entry, Object* observer = nullptr);

// Puts a hook on a method, also of a type that Python code may not change.
void hook_method(Object* type, const char* name, Vectorcall entry, Object* observer = nullptr);

}  // namespace halfdone::python
