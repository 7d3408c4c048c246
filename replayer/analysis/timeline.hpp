#pragma once

#include <algorithm>
#include <deque>
#include <limits>
#include <map>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "recorder/launch/recorded_run.hpp"
#include "replayer/analysis/id_table.hpp"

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

// Something that a call was given or gave back.
struct Value {
  std::int64_t fingerprint = 0;  // 0 for none
  std::string_view text;
};

struct CallLife {
  CallId id = 0;
  const Function* function = nullptr;
  Roles roles = 0;
  TaskId task = 0;
  StackId stack = 0;
  std::uint64_t site = 0;
  std::uint32_t occurrence = 0;  // of this site in this task
  ResourceId object = 0;
  const CallLife* outer = nullptr;  // the reported call that it is made in
  EventIndex started = 0;
  EventIndex ended = kNoEvent;
  CallOutcome outcome = CallOutcome::raised;
  Value handed;
  Value result;

  [[nodiscard]] const std::string& name() const { return function->name; }
  [[nodiscard]] bool has(Roles any) const { return (roles & any) != 0; }
  // And did not say that it had not done its work.
  [[nodiscard]] bool has_succeeded() const { return outcome == CallOutcome::returned; }
  [[nodiscard]] bool has_returned() const { return outcome <= CallOutcome::declined; }
  // Whether it only does the work of a call around it, as get_nowait does that of get.
  [[nodiscard]] bool is_inner_part(Roles of) const {
    return outer != nullptr && outer->object == object && outer->has(of);
  }
};

struct TaskLink {
  EventIndex at = 0;
  TaskId by = 0;
  Link how{};
};

struct Undelivered {
  EventIndex at = 0;
  Value value;
};

struct TaskLife {
  Task task;
  EventIndex ended = kNoEvent;
  TaskOutcome outcome{};
  std::vector<Suspension> suspensions;  // never empty
  std::vector<TaskId> children;
  // From where on a cancel of the program's own could have come, had the task been slower.
  EventIndex cancellable_from = kNoEvent;
  TaskId canceller = 0;  // the task that made that cancel, if one did
  EventIndex cancel_made = 0;
  EventIndex shutdown_from = kNoEvent;  // the runtime cancelled it as it shut down
  std::vector<EventIndex> cancels;
  bool timers_first = false;  // as in a resume event

  StackId started_by = 0;
  std::vector<const CallLife*> calls;
  std::vector<TaskLink> links;  // from other tasks
  std::vector<Undelivered> undelivered;
  std::vector<std::pair<EventIndex, StackId>> sites;

  [[nodiscard]] EventIndex started() const { return suspensions.front().at; }
  // "returned", "cancelled", "failed", "unfinished" or "inferred"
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
  bool fires_timer = false;
  bool ends_sleep = false;
};

// Whether bytes moved on a stream or a pipe, and were not merely peeked at.
constexpr bool is_transfer(const Event& event, ResourceType type) {
  return (event.kind == EventKind::send || event.kind == EventKind::receive) && event.value > 0 &&
         event.detail == 0 && (type == ResourceType::stream || type == ResourceType::pipe);
}

// An event loop wakes itself with zeros, which are no message.
constexpr bool is_wake_up(std::string_view bytes, bool outgoing) {
  return bytes.find_first_not_of('\0') == std::string_view::npos &&
         (!outgoing || bytes.size() == 1);
}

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
  bool emptied = false;            // a file, by being opened
  bool created = false;            // a file, if it was not there
  EventIndex closed = kNoEvent;    // or shut down, or for a file removed or renamed
  EventIndex released = kNoEvent;  // its last descriptor
  TaskId closer = 0;
  std::vector<Movement> movements;
  std::optional<Movement> connecting;  // of no bytes, if the connection was not made at once

  [[nodiscard]] bool only_wakes() const;
  // Whether this end is the one whose writes are requests.
  [[nodiscard]] bool asks() const {
    return resource.endpoint == Endpoint::connected ||
           (resource.endpoint != Endpoint::accepted && !movements.empty() &&
            movements.front().outgoing);
  }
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

struct ChildLife {
  EventIndex started = 0;
  TaskId starter = 0;
  EventIndex reaped = kNoEvent;
};

struct Renaming {
  EventIndex at = 0;
  TaskId task = 0;
  std::string_view path;  // the new one
};

// One process's events, sorted by whom and what they concern. It borrows the run.
class Timeline {
 public:
  Timeline(const RecordedRun& run, const RecordedProcess& process);
  Timeline(Timeline&&) = default;

  [[nodiscard]] const Process& process() const { return recorded_->process; }
  [[nodiscard]] const EventList& events() const { return recorded_->events; }

  // Among the run's processes that have tasks, or for one that was launched a hash of its test.
  [[nodiscard]] std::size_t ordinal() const { return ordinal_; }
  // What a launcher or a harness knows it by, or empty.
  [[nodiscard]] const std::string& test() const { return test_; }

  // Null if it was never defined.
  [[nodiscard]] const Stack* stack(StackId id) const {
    const auto* found = stacks_.find(id);
    return found != nullptr ? *found : nullptr;
  }
  // Whether a contract's name stands for a function on any stack, which may have been inlined.
  [[nodiscard]] bool has_frame(const std::string& name) const;
  // Innermost first.
  [[nodiscard]] std::vector<Frame> frames(StackId id) const;
  // The innermost frame of the program's own code, or else of a library. Null if there is none.
  [[nodiscard]] const Frame* own_frame(StackId id) const;
  // That frame as "file:line".
  [[nodiscard]] std::string place(StackId id) const;
  // The innermost frame that is not the runtime's, which is where a fix would go.
  [[nodiscard]] std::string site(StackId id) const;
  // Where it was called from.
  [[nodiscard]] std::string site_of(const CallLife& call) const;
  // Of what a task did between two suspensions, as nearly as is known.
  [[nodiscard]] StackId stack_of_work(TaskId task, EventIndex at) const;
  [[nodiscard]] std::string site_of_work(TaskId task, EventIndex at) const {
    return site(stack_of_work(task, at));
  }
  [[nodiscard]] const TaskLife* task(TaskId id) const { return tasks.find(id); }
  // Even if it never starts. Null if there is none.
  [[nodiscard]] const Task* defined_task(TaskId id) const {
    const auto* found = defined_tasks_.find(id);
    return found != nullptr ? *found : nullptr;
  }
  [[nodiscard]] Roles roles_of_function(const Function& function) const;
  [[nodiscard]] const TaskLife* task_with_lineage(std::uint64_t lineage) const;
  // The same task or call as one of another run, or null.
  [[nodiscard]] const TaskLife* counterpart(const Timeline& other, TaskId task) const;
  [[nodiscard]] const CallLife* counterpart(const Timeline& other, const CallLife& call) const;
  [[nodiscard]] std::vector<const Suspension*> waits_in_order() const;
  // Whether the task resumed from it with no cancel having come.
  [[nodiscard]] bool ends_normally(const Suspension& wait) const;

  // The innermost that the task is in at this event, or null.
  [[nodiscard]] const CallLife* call_at(TaskId task, EventIndex at) const;
  [[nodiscard]] auto calls_from(EventIndex first) const {
    return std::ranges::subrange(std::ranges::lower_bound(calls, first, {}, &CallLife::started),
                                 calls.end());
  }
  [[nodiscard]] bool has_suspended_in(const CallLife& call) const;
  // Or has done I/O, which may be a latent boundary.
  [[nodiscard]] bool may_wait_in(const CallLife& call) const;
  [[nodiscard]] bool is_runtimes(const CallLife& call) const;
  // Those that it matched and that have this role.
  [[nodiscard]] std::vector<const Contract*> contracts_of(const CallLife& call, Role role) const;

  [[nodiscard]] const std::vector<Turn>& turns_of(ThreadId thread) const;
  // The first after this event in which the task's loop had nothing ready to run.
  [[nodiscard]] EventIndex next_idle_turn(const TaskLife& task, EventIndex after) const;
  // The tasks that resume just after a callback read these bytes, having waited since before.
  [[nodiscard]] std::vector<const TaskLife*> woken_by(const Movement& read) const;
  [[nodiscard]] std::string resource_name(ResourceId id) const;

  IdTable<TaskLife> tasks;
  IdTable<TimerLife> timers;
  std::map<ResourceId, ResourceLife> resources;
  std::map<ThreadId, ThreadLife> threads;
  std::vector<ChildLife> children;
  std::vector<Renaming> renamings;
  std::deque<CallLife> calls;                  // in order of their start
  std::unordered_set<ResourceId> fed_objects;  // by a call that produces
  std::vector<const Contract*> contracts;
  std::unordered_map<FunctionId, const Function*> functions;
  std::vector<CancelRequest> cancel_requests;
  std::vector<EventIndex> injections;
  std::vector<EventIndex> failures;
  EventIndex hang = kNoEvent;
  EventIndex told_to_end = kNoEvent;  // by SIGINT or SIGTERM

 private:
  // timeline_building.cpp
  struct Cursor;
  void define(const Definitions& definitions);
  void take_task_event(const Event& event, Cursor& cursor);
  [[nodiscard]] EventIndex earliest_arrival(const Event& request, const Cursor& cursor) const;
  void take_resource_event(const Event& event, Cursor& cursor);
  void take_call_event(const Event& event, Cursor& cursor);

  const RecordedProcess* recorded_;
  std::string test_;
  std::size_t ordinal_;
  IdTable<const Stack*> stacks_;
  IdTable<const Task*> defined_tasks_;
  std::vector<std::pair<std::uint64_t, TaskId>> by_lineage_;  // sorted
  std::map<ThreadId, std::vector<Turn>> turns_;
};

}  // namespace halfdone
