#pragma once

#include "recorder/probe/resources.hpp"

// The probe's side of the tasks in native.h.
namespace halfdone::native {

// Whether the program has told of a task.
inline bool has_adapter = false;

// The latest task that the program started from outside any other.
inline TaskId latest_root = 0;

TaskId start_nameless_task(TaskId parent, bool cancellable);

struct Waiter {
  TaskId task = 0;
  StackId stack = 0;
};
Waiter waiter_for(const probe::Resource& resource, bool outgoing);

}  // namespace halfdone::native
