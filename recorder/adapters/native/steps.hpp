#pragma once

#include "recorder/probe/resources.hpp"

// The probe's side of the tasks in native.h.
namespace halfdone::native {

// The latest task that the program started from outside any other.
inline TaskId latest_root = 0;

TaskId start_nameless_task(TaskId parent, std::uint16_t flags);

struct Waiter {
  TaskId task = 0;
  StackId stack = 0;
};
Waiter waiter_for(const probe::Resource& resource, bool outgoing);

}  // namespace halfdone::native
