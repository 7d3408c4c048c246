#pragma once

#include <memory>
#include <optional>
#include <unordered_set>

#include "replayer/analysis/timeline.hpp"

namespace halfdone {

using TaskSet = std::unordered_set<TaskId>;

// A stretch of one task's life.
struct Span {
  TaskId task = 0;
  EventIndex began = 0;
  EventIndex ended = 0;
};

// The work that an injection cut off, in the injected run.
struct Operation {
  Cause cause{};
  const TimerLife* deadline = nullptr;
  const CallLife* restarted = nullptr;  // where only one call was cancelled
  const CallLife* afresh = nullptr;
  // Where the cancellation landed, from the outermost task to the one that did the waiting. Empty
  // if a deadline passed and nothing was cancelled.
  std::vector<const Suspension*> landing;
  // Where the task that the injection names was waiting.
  const Suspension* anchor = nullptr;
  TaskSet tasks;
  // Its calls that the cancellation landed in, outermost first.
  std::vector<const CallLife*> cut_calls;
  // What contracts say of those, and of the calls around it.
  Roles roles = 0;

  EventIndex began = 0;
  EventIndex landed = 0;
  EventIndex over = kNoEvent;  // it had cleaned up
  Span whole;                  // the same operation in the baseline

  // Whether its clean-up closed a connection that it had been using.
  bool closes = false;

  // Whether it was ever cancelled with no canceller of the program's own behind it.
  bool forced = false;
  // Whether the program did any work of its own afterwards.
  bool went_on = false;
  // The boundaries of the clean-up at which the same cause could strike again, counted from 1.
  std::vector<std::uint32_t> cleanup_boundaries;

  // For a deadline in a native process.
  struct Stall {
    Nanoseconds lasted = 0;
    TaskId reactor = 0;         // the first to do anything afterwards
    bool is_elsewhere = false;  // the deadline did not land on the task that was held
    bool was_aborted = false;   // the program cancelled that task
  };
  std::optional<Stall> stall;
  std::vector<std::unique_ptr<Suspension>> inferred_waits;
};

// Nothing if the run has no injection.
std::optional<Operation> find_operation(const Timeline& injected, const Timeline& baseline);

// Once the landing is known.
void note_cut_calls(Operation& operation, const Timeline& injected);

// The contracts that name a function on this stack. A native process reports few of its calls.
std::vector<const Contract*> contracts_on_stack(const Timeline& run, StackId stack);

// The task, and all that it started from `since` on, with what those started.
TaskSet family_of(const Timeline& timeline, TaskId task, EventIndex since, EventIndex until);

}  // namespace halfdone
