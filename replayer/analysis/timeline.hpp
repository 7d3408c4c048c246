#pragma once

#include <limits>
#include <map>
#include <unordered_map>
#include <vector>

#include "recorder/launch/recorded_run.hpp"

namespace halfdone {

inline constexpr EventIndex kNoEvent = std::numeric_limits<EventIndex>::max();

// A task's wait: at a boundary, or for its first step.
struct Suspension {
  EventIndex at = 0;
  EventIndex resumed = kNoEvent;
  TaskId task = 0;
  StackId stack = 0;  // 0 before the first step
  std::uint64_t site = 0;
  std::uint32_t occurrence = 0;  // of this site in this task
  TaskId awaited = 0;
  bool cleaning_up = false;
};

struct TaskLife {
  Task task;
  EventIndex ended = kNoEvent;
  TaskOutcome outcome{};
  std::vector<Suspension> suspensions;  // never empty
  std::vector<TaskId> children;
  // From where on a cancel of the program's own could have come, had the task been slower.
  EventIndex cancellable_from = kNoEvent;

  [[nodiscard]] EventIndex started() const { return suspensions.front().at; }
  // "returned", "cancelled", "failed" or "unfinished"
  [[nodiscard]] std::string_view state() const;
  // The latest at or before this event, or else the first.
  [[nodiscard]] const Suspension& suspension_by(EventIndex index) const;
  // The first after this event, or null.
  [[nodiscard]] const Suspension* suspension_after(EventIndex index) const;
};

struct TimerLife {
  TaskId owner = 0;
  std::uint32_t ordinal = 0;  // among its owner's
  bool sleep = false;
  bool fired = false;
  EventIndex set = 0;
  EventIndex ended = kNoEvent;
  Nanoseconds set_time = 0;
  Nanoseconds deadline = 0;
};

struct Turn {
  EventIndex at = 0;
  bool found_io = false;
  Nanoseconds time = 0;  // the last that the program had read
  bool ends_sleep = false;
};

// Bytes that really moved, on a stream, a pipe or a file.
struct Movement {
  EventIndex at = 0;
  bool outgoing = false;
  TaskId task = 0;  // 0 where a callback moved them
  std::string_view bytes;
  std::uint64_t size = 0;
};

struct ResourceLife {
  Resource resource;
  EventIndex opened = kNoEvent;
  TaskId opener = 0;
  bool emptied = false;          // a file, by being opened
  EventIndex closed = kNoEvent;  // or shut down, or for a file removed
  std::vector<Movement> movements;
};

struct CancelRequest {
  EventIndex at = 0;
  TaskId task = 0;
  Canceller canceller{};
  std::uint32_t by = 0;  // the task or timer
};

struct ThreadLife {
  EventIndex started = 0;
  TaskId starter = 0;
  EventIndex ended = kNoEvent;
};

// One process's events, sorted by whom and what they concern. It borrows the run.
class Timeline {
 public:
  Timeline(const RecordedRun& run, const RecordedProcess& process);

  [[nodiscard]] const Process& process() const { return recorded_->process; }
  [[nodiscard]] const EventList& events() const { return recorded_->events; }

  // Among the run's processes that have tasks.
  [[nodiscard]] std::size_t ordinal() const { return ordinal_; }

  // Innermost first.
  [[nodiscard]] std::vector<Frame> frames(StackId stack) const;
  // The innermost frame of the program's own code, or else of a library, as "file:line".
  [[nodiscard]] std::string place(StackId stack) const;
  [[nodiscard]] const TaskLife* task(TaskId id) const;
  [[nodiscard]] const TaskLife* task_with_lineage(std::uint64_t lineage) const;
  [[nodiscard]] const std::vector<Turn>& turns_of(ThreadId thread) const;
  // The tasks that resume just after a callback read these bytes, having waited since before.
  [[nodiscard]] std::vector<const TaskLife*> woken_by(const Movement& read) const;
  [[nodiscard]] std::string resource_name(ResourceId id) const;

  std::map<TaskId, TaskLife> tasks;
  std::map<TimerId, TimerLife> timers;
  std::map<ResourceId, ResourceLife> resources;
  std::map<ThreadId, ThreadLife> threads;
  std::vector<CancelRequest> cancel_requests;
  std::vector<EventIndex> injections;
  std::vector<EventIndex> failures;
  EventIndex hang = kNoEvent;

 private:
  struct Cursor;
  void define(const Definitions& definitions);
  void take_task_event(const Event& event, Cursor& cursor);
  [[nodiscard]] EventIndex earliest_arrival(const Event& request, const Cursor& cursor) const;
  void take_resource_event(const Event& event, Cursor& cursor);

  const RecordedProcess* recorded_;
  std::size_t ordinal_;
  std::unordered_map<StackId, const Stack*> stacks_;
  std::unordered_map<TaskId, const Task*> defined_tasks_;
  std::unordered_map<std::uint64_t, TaskId> by_lineage_;
  std::map<ThreadId, std::vector<Turn>> turns_;
};

}  // namespace halfdone
