#pragma once

#include <unordered_map>

#include "formats/event.hpp"
#include "recorder/adapters/abi.h"
#include "recorder/adapters/python/api.hpp"
#include "recorder/probe/busy.hpp"

namespace halfdone::python {

// Starts reporting asyncio's tasks and timers. `parts` is the dict that glue/asyncio_loop.py makes.
void follow_asyncio(Object* parts);

// asyncio_tasks.cpp: tasks, on whichever loop they run.

struct Followed {
  TaskId id = 0;
  bool struck = false;  // the injection landed in it
};

struct Tasks {
  std::unordered_map<Object*, Followed> open;
  // Until another task takes the address: cancelling a finished task shows that the program would.
  std::unordered_map<Object*, TaskId> finished;
  Object* running = nullptr;
  Canceller canceller = Canceller::shutdown;  // who a cancel request made now would come from
  TimerId firing = 0;
};

inline Tasks& tasks() { return probe::immortal<Tasks>(); }

void follow_tasks(Object* parts);
// The task that a scheduled callback makes take a step, if any.
Ref task_stepped_by(Object* callback);
// Null for a task that has ended.
Followed* follow(Object* task);
// 0 for anything but a task.
TaskId id_of_task(Object* task);
void report_step(Object* task, const Followed& followed);
// For a task that may be gone.
void strike_if_alive(Object* task, TaskId id);

// Runs one step of a task; `step` returns whether it raised.
template <typename Step>
[[gnu::always_inline]] inline void run_step(Object* task, const Followed& followed, Step step) {
  Object* outer = std::exchange(tasks().running, task);
  halfdone_task_resumed(followed.id);
  const ErrorStash stash(step());
  tasks().running = outer;
  report_step(task, followed);
}

void carry_out(const HalfdoneOrder& order);
// Carries out any other order that is due.
bool is_parked_before_step(const Followed& followed);
void keep_step(Object* task, Object* callback, Object* arguments, Object* context);

// For glue/links.py: it is called as each step ends once there has been an injection, and with each
// task that is awaited.
void observe_steps(Object* observer);
void observe_awaits(Object* observer);

// asyncio_loop.cpp: the standard loop, and the timers of any.

void timer_armed(Object* handle, Nanoseconds deadline, bool sleep);
void follow_timer_cancels(Object* timer_type);
// The nanoseconds to add to the deadline of a timer that is due, or 0 to let it fire.
Nanoseconds timer_postponement(Object* handle);
Object* fire_timer(Object* handle, Object* callback, Object* arguments);

}  // namespace halfdone::python
