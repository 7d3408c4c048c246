#include "replayer/analysis/timeline.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>

#include <algorithm>

#include "recorder/probe/hash.hpp"
#include "replayer/analysis/text.hpp"

namespace halfdone {

struct Timeline::Cursor {
  EventIndex index = 0;
  ThreadId thread = 1;
  Nanoseconds time = 0;
  std::map<ThreadId, std::vector<TaskId>> running;
  std::unordered_map<std::uint64_t, std::uint32_t> occurrences;
  std::unordered_map<TaskId, std::uint32_t> timers_set;
  std::unordered_map<TaskId, EventIndex> last_fired;            // of its timers
  std::unordered_multimap<std::string_view, ResourceId> files;  // until they are removed

  TaskId task() { return running[thread].empty() ? 0 : running[thread].back(); }
};

std::string_view TaskLife::state() const {
  return ended == kNoEvent
             ? "unfinished"
             : std::array{"returned", "cancelled", "failed"}.at(static_cast<std::size_t>(outcome));
}

const Suspension& TaskLife::suspension_by(EventIndex index) const {
  const auto after = std::ranges::upper_bound(suspensions, index, {}, &Suspension::at);
  return after == suspensions.begin() ? *after : *std::prev(after);
}

const Suspension* TaskLife::suspension_after(EventIndex index) const {
  const auto after = std::ranges::upper_bound(suspensions, index, {}, &Suspension::at);
  return after == suspensions.end() ? nullptr : &*after;
}

Timeline::Timeline(const RecordedRun& run, const RecordedProcess& process)
    : recorded_(&process), ordinal_(std::ranges::count_if(run.processes, [&](const auto& entry) {
        return entry.first < process.process.id && entry.second.process.tasks > 0;
      })) {
  for (const RecordedProcess* ancestor : run.fork_chain(process.process.id)) {
    define(ancestor->definitions);
  }
  Cursor cursor;
  for (; cursor.index < events().size(); ++cursor.index) {
    const Event event = events()[cursor.index];
    switch (event.kind) {
      case EventKind::clock:
        cursor.time = event.subject == CLOCK_MONOTONIC ? event.value : cursor.time;
        break;
      case EventKind::poll:
        if (event.call != 0) {
          turns_[cursor.thread].push_back({cursor.index, event.value > 0, cursor.time});
        }
        break;
      case EventKind::threadSwitch:
        cursor.thread = event.subject;
        break;
      case EventKind::threadStart:
        threads[event.subject] = {cursor.index, cursor.task()};
        break;
      case EventKind::threadEnd:
        threads[event.subject].ended = cursor.index;
        break;
      case EventKind::inject:
        injections.push_back(cursor.index);
        break;
      case EventKind::failure:
        failures.push_back(cursor.index);
        break;
      case EventKind::hang:
        hang = cursor.index;
        break;
      default:
        if (event.kind >= EventKind::taskStart) {
          take_task_event(event, cursor);
        } else {
          take_resource_event(event, cursor);
        }
    }
  }
}

void Timeline::define(const Definitions& definitions) {
  for (const Stack& stack : definitions.stacks) {
    stacks_[stack.id] = &stack;
  }
  for (const Task& task : definitions.tasks) {
    defined_tasks_[task.id] = &task;
  }
  for (const Resource& resource : definitions.resources) {
    resources[resource.id].resource = resource;
  }
}

void Timeline::take_task_event(const Event& event, Cursor& cursor) {
  if (event.kind == EventKind::timerSet) {
    timers[event.subject] = {.owner = cursor.task(),
                             .ordinal = cursor.timers_set[cursor.task()]++,
                             .sleep = event.detail != 0,
                             .set = cursor.index,
                             .set_time = cursor.time,
                             .deadline = event.value};
    return;
  }
  if (event.kind == EventKind::timerFire || event.kind == EventKind::timerCancel) {
    TimerLife& timer = timers[event.subject];
    timer.ended = cursor.index;
    timer.fired = event.kind == EventKind::timerFire;
    if (timer.fired) {
      cursor.last_fired[timer.owner] = cursor.index;
    }
    if (timer.fired && timer.sleep && !turns_[cursor.thread].empty()) {
      turns_[cursor.thread].back().ends_sleep = true;
    }
    return;
  }
  const auto defined = defined_tasks_.find(event.subject);
  if (event.kind == EventKind::taskStart && defined != defined_tasks_.end() &&
      !tasks.contains(event.subject)) {
    const Task& task = *defined->second;
    tasks[task.id] = {.task = task, .suspensions = {{.at = cursor.index, .task = task.id}}};
    by_lineage_[task.lineage] = task.id;
    if (const auto parent = tasks.find(task.parent); parent != tasks.end()) {
      parent->second.children.push_back(task.id);
    }
  }
  const auto found = tasks.find(event.subject);
  if (found == tasks.end()) {
    return;
  }
  TaskLife& life = found->second;
  if (event.kind == EventKind::resume) {
    life.suspensions.back().resumed = cursor.index;
    life.task.thread = cursor.thread;
    cursor.running[cursor.thread].push_back(event.subject);
  } else if (event.kind == EventKind::cancelRequest) {
    const auto canceller = static_cast<Canceller>(event.detail);
    if (canceller < Canceller::shutdown) {
      life.cancellable_from = std::min(life.cancellable_from, earliest_arrival(event, cursor));
    }
    if (life.ended == kNoEvent) {
      cancel_requests.push_back(
          {cursor.index, event.subject, canceller, static_cast<std::uint32_t>(event.value)});
    }
  } else if (event.kind == EventKind::taskEnd) {
    life.ended = cursor.index;
    life.outcome = static_cast<TaskOutcome>(event.detail);
    std::erase(cursor.running[cursor.thread], event.subject);
  } else if (event.kind == EventKind::suspend) {
    const auto stack = stacks_.find(event.value);
    const std::uint64_t site = stack != stacks_.end() ? stack->second->site : 0;
    life.suspensions.push_back({.at = cursor.index,
                                .task = event.subject,
                                .stack = static_cast<StackId>(event.value),
                                .site = site,
                                .occurrence = cursor.occurrences[probe::mix(site, event.subject)]++,
                                .awaited = static_cast<TaskId>(event.detail),
                                .cleaning_up = event.call != 0});
    std::erase(cursor.running[cursor.thread], event.subject);
  }
}

// A cancel that waits for a timer comes when it comes. One that waits for anything else may be
// waiting for this very task to get that far.
EventIndex Timeline::earliest_arrival(const Event& request, const Cursor& cursor) const {
  const auto canceller = static_cast<Canceller>(request.detail);
  if (const auto timer = timers.find(request.value);
      canceller == Canceller::timer && timer != timers.end()) {
    return timer->second.set;
  }
  const TaskLife* requester = canceller == Canceller::task ? task(request.value) : nullptr;
  const auto fired = cursor.last_fired.find(request.value);
  if (requester != nullptr && fired != cursor.last_fired.end() &&
      fired->second > requester->suspensions.back().at) {
    return requester->suspensions.back().at;
  }
  return cursor.index;
}

void Timeline::take_resource_event(const Event& event, Cursor& cursor) {
  if (event.kind == EventKind::fileChange) {
    if (event.call == SYS_unlink || event.call == SYS_unlinkat) {
      while (const auto file = cursor.files.extract(event.data)) {
        resources[file.mapped()].closed = cursor.index;
      }
    }
    return;
  }
  const auto found = resources.find(event.subject);
  if (found == resources.end()) {
    return;
  }
  ResourceLife& life = found->second;
  const ResourceType type = life.resource.type;
  const bool transfer = (event.kind == EventKind::send || event.kind == EventKind::receive) &&
                        (type == ResourceType::stream || type == ResourceType::pipe) &&
                        event.detail == 0;
  if ((transfer || event.kind == EventKind::fileWrite) && event.value > 0) {
    life.movements.push_back({cursor.index, event.kind != EventKind::receive, cursor.task(),
                              event.data.substr(0, event.value),
                              static_cast<std::uint64_t>(event.value)});
  } else if (event.kind == EventKind::connect || event.kind == EventKind::fileOpen) {
    life.opened = cursor.index;
    life.opener = cursor.task();
    life.emptied = event.kind == EventKind::fileOpen && (event.detail & (O_TRUNC | O_EXCL)) != 0;
    cursor.files.emplace(life.resource.name, event.subject);
  } else if (type != ResourceType::file &&
             (event.kind == EventKind::close ||
              (event.kind == EventKind::control && event.call == SYS_shutdown))) {
    life.closed = std::min(life.closed, cursor.index);
  }
}

std::vector<Frame> Timeline::frames(StackId stack) const {
  std::vector<Frame> found;
  for (auto entry = stacks_.find(stack); entry != stacks_.end();
       entry = stacks_.find(entry->second->caller)) {
    found.push_back(entry->second->frame);
  }
  return found;
}

std::string Timeline::place(StackId stack) const {
  const std::vector<Frame> all = frames(stack);
  const auto best = std::ranges::min_element(all, {}, &Frame::origin);
  return best == all.end() ? std::string() : describe_place(*best, process().command.directory);
}

const TaskLife* Timeline::task(TaskId id) const {
  const auto found = tasks.find(id);
  return found != tasks.end() ? &found->second : nullptr;
}

const TaskLife* Timeline::task_with_lineage(std::uint64_t lineage) const {
  const auto found = by_lineage_.find(lineage);
  return found != by_lineage_.end() ? task(found->second) : nullptr;
}

const std::vector<Turn>& Timeline::turns_of(ThreadId thread) const {
  static const std::vector<Turn> none;
  const auto found = turns_.find(thread);
  return found != turns_.end() ? found->second : none;
}

std::vector<const TaskLife*> Timeline::woken_by(const Movement& read) const {
  // A protocol's callbacks may take this many turns to wake the task that waits for the bytes.
  constexpr int kWakeTurns = 3;
  constexpr std::size_t kFarthest = 4096;
  std::vector<const TaskLife*> woken;
  const EventIndex end = std::min<EventIndex>(events().size(), read.at + kFarthest);
  int turns = 0;
  for (EventIndex at = read.at; at < end; ++at) {
    const Event event = events()[at];
    // A turn that may wait shows that the read left nothing more to do.
    if (event.kind == EventKind::poll && event.call != 0 &&
        (++turns > kWakeTurns || !woken.empty() || event.detail != 0)) {
      break;
    }
    const TaskLife* resumed =
        event.kind == EventKind::resume && turns > 0 ? task(event.subject) : nullptr;
    if (resumed != nullptr && resumed->suspension_by(at).at < read.at) {
      woken.push_back(resumed);
    }
  }
  return woken;
}

std::string Timeline::resource_name(ResourceId id) const {
  const auto found = resources.find(id);
  if (found == resources.end()) {
    return "a descriptor";
  }
  const Resource& resource = found->second.resource;
  if (!resource.name.empty()) {
    if (resource.type == ResourceType::file) {
      return std::string(relative_to(process().command.directory, resource.name));
    }
    return resource.endpoint == Endpoint::accepted ? "the client at " + resource.name
                                                   : resource.name;
  }
  return resource.type == ResourceType::pipe     ? "a pipe"
         : resource.type == ResourceType::file   ? "an unnamed file"
         : resource.type == ResourceType::stream ? "an unnamed socket"
                                                 : "a descriptor";
}

}  // namespace halfdone
