// How a Timeline is made from a process's events, in one pass.
#include <fcntl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>

#include "recorder/probe/hash.hpp"
#include "recorder/probe/shared.hpp"
#include "recorder/symbols/native_frames.hpp"
#include "replayer/analysis/timeline.hpp"

namespace halfdone {

struct Timeline::Cursor {
  EventIndex index = 0;
  ThreadId thread = 1;
  Nanoseconds time = 0;
  std::map<ThreadId, std::vector<TaskId>> running;
  std::map<ThreadId, TaskId> acting;  // as the latest site says
  // Kept only while its task lives, so that a long run's lookups stay in the cache.
  std::unordered_map<TaskId, std::unordered_map<std::uint64_t, std::uint32_t>> occurrences;
  std::unordered_map<TaskId, std::uint32_t> timers_set;
  std::unordered_map<TaskId, EventIndex> last_fired;            // of its timers
  std::unordered_multimap<std::string_view, ResourceId> files;  // until they are removed

  std::unordered_map<std::int64_t, std::size_t> children;  // by pid
  std::unordered_map<CallId, CallLife*> open_calls;
  std::unordered_map<std::uint64_t, const CallLife*> innermost;  // by task, or else by thread

  std::uint64_t caller() { return task() != 0 ? task() : std::uint64_t{thread} << 32; }
  TaskId task() { return running[thread].empty() ? acting[thread] : running[thread].back(); }
};

namespace {

std::string test_of(const RecordedRun& run, const RecordedProcess& process) {
  const RecordedProcess* root = run.launched_root(process.process.id);
  if (root == nullptr || root->process.command.arguments.empty()) {
    return {};
  }
  const std::vector<std::string>& words = root->process.command.arguments;
  constexpr std::string_view kFilter = "--gtest_filter=";
  if (words.back().starts_with(kFilter)) {
    return words.back().substr(kFilter.size());
  }
  if (words.size() > 2 && words.end()[-2] == "--exact") {
    return words.back();
  }
  std::string text = std::filesystem::path(words.front()).filename();
  for (const std::string& word : std::span(words).subspan(1)) {
    (text += ' ') += word;
  }
  return text;
}

std::size_t ordinal_of(const RecordedRun& run, const Process& process, const std::string& test) {
  const std::size_t earlier = std::ranges::count_if(run.processes, [&](const auto& entry) {
    const Process& other = entry.second.process;
    return other.id < process.id && other.tasks > 0 && other.native == process.native &&
           test_of(run, entry.second) == test;
  });
  return test.empty() ? earlier : probe::mix(earlier, test);
}

}  // namespace

Timeline::Timeline(const RecordedRun& run, const RecordedProcess& process)
    : recorded_(&process),
      test_(test_of(run, process)),
      ordinal_(ordinal_of(run, process.process, test_)) {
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
        cursor.acting[cursor.thread] = 0;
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
      case EventKind::signal:
        if (event.subject == SIGINT || event.subject == SIGTERM) {
          told_to_end = std::min(told_to_end, cursor.index);
        }
        break;
      case EventKind::spawn:
        if (event.value > 0) {
          cursor.children[event.value] = children.size();
          children.push_back({cursor.index, cursor.task()});
        }
        break;
      case EventKind::reap: {
        probe::Reaped reaped{};
        event.data.copy(reinterpret_cast<char*>(&reaped), sizeof reaped);
        if (const auto child = cursor.children.extract(reaped.pid)) {
          children[child.mapped()].reaped = cursor.index;
        }
        break;
      }
      case EventKind::site:
        cursor.acting[cursor.thread] = tasks.find(event.subject) != nullptr ? event.subject : 0;
        if (cursor.task() != 0 && event.value != 0) {
          tasks[cursor.task()].sites.emplace_back(cursor.index, event.value);
        }
        break;
      case EventKind::callStart:
      case EventKind::callEnd:
        take_call_event(event, cursor);
        break;
      default:
        if (event.kind >= EventKind::taskStart) {
          take_task_event(event, cursor);
        } else {
          take_resource_event(event, cursor);
        }
    }
  }
  std::ranges::sort(by_lineage_);
}

void Timeline::define(const Definitions& definitions) {
  for (const Stack& each : definitions.stacks) {
    stacks_[each.id] = &each;
  }
  for (const Task& task : definitions.tasks) {
    defined_tasks_[task.id] = &task;
  }
  for (const Resource& resource : definitions.resources) {
    resources[resource.id].resource = resource;
  }
  for (const Contract& contract : definitions.contracts) {
    contracts.push_back(&contract);
  }
  for (const Function& function : definitions.functions) {
    functions[function.id] = &function;
  }
}

void Timeline::take_call_event(const Event& event, Cursor& cursor) {
  if (event.kind == EventKind::callEnd) {
    if (const auto open = cursor.open_calls.extract(event.subject)) {
      CallLife& call = *open.mapped();
      call.ended = cursor.index;
      call.outcome = static_cast<CallOutcome>(event.detail);
      call.result = {event.value, event.data};
    }
    return;
  }
  const auto function = functions.find(event.call);
  const Stack* callee = stack(event.detail >> 32);
  if (function == functions.end() || callee == nullptr) {
    return;
  }
  const CallLife*& innermost = cursor.innermost[cursor.caller()];
  while (innermost != nullptr && innermost->ended != kNoEvent) {
    innermost = innermost->outer;
  }
  const std::uint64_t site = callee->site;
  CallLife& call =
      calls.emplace_back(CallLife{.id = event.subject,
                                  .function = function->second,
                                  .task = cursor.task(),
                                  .stack = callee->id,
                                  .site = site,
                                  .occurrence = cursor.occurrences[cursor.task()][~site]++,
                                  .object = static_cast<ResourceId>(event.detail),
                                  .outer = innermost,
                                  .started = cursor.index,
                                  .handed = {event.value, event.data}});
  call.roles = roles_of_function(*call.function);
  if (call.has(roles_of(Role::produces))) {
    fed_objects.insert(call.object);
  }
  innermost = cursor.open_calls[call.id] = &call;
  if (call.task != 0) {
    tasks[call.task].calls.push_back(&call);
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
    if (timer.fired && !turns_[cursor.thread].empty()) {
      turns_[cursor.thread].back().fires_timer = true;
      turns_[cursor.thread].back().ends_sleep |= timer.sleep;
    }
    return;
  }
  const auto* defined = defined_tasks_.find(event.subject);
  if (event.kind == EventKind::taskStart && defined != nullptr &&
      tasks.find(event.subject) == nullptr) {
    const Task& task = **defined;
    tasks[task.id] = {.task = task,
                      .suspensions = {{.at = cursor.index, .task = task.id}},
                      .cancellable_from = task.hasCanceller ? 0 : kNoEvent,
                      .started_by = static_cast<StackId>(event.value)};
    by_lineage_.emplace_back(task.lineage, task.id);
    if (TaskLife* parent = tasks.find(task.parent)) {
      parent->children.push_back(task.id);
    }
  }
  if (tasks.find(event.subject) == nullptr) {
    return;
  }
  TaskLife& life = tasks[event.subject];
  if (event.kind == EventKind::suspend || event.kind == EventKind::taskEnd) {
    cursor.acting[cursor.thread] = 0;
  }
  if (event.kind == EventKind::resume) {
    life.suspensions.back().resumed = cursor.index;
    life.task.thread = cursor.thread;
    life.timers_first = event.call != 0;
    cursor.running[cursor.thread].push_back(event.subject);
  } else if (event.kind == EventKind::cancelRequest) {
    const auto canceller = static_cast<Canceller>(event.detail);
    if (canceller < Canceller::shutdown) {
      if (life.cancellable_from == kNoEvent) {
        life.canceller = cursor.task();
        life.cancel_made = cursor.index;
      }
      life.cancellable_from = std::min(life.cancellable_from, earliest_arrival(event, cursor));
    }
    if (canceller == Canceller::shutdown) {
      life.shutdown_from = std::min(life.shutdown_from, cursor.index);
    }
    if (life.ended == kNoEvent) {
      life.cancels.push_back(cursor.index);
      cancel_requests.push_back(
          {cursor.index, event.subject, canceller, static_cast<std::uint32_t>(event.value)});
    }
  } else if (event.kind == EventKind::link) {
    life.links.push_back({cursor.index, cursor.task(), static_cast<Link>(event.detail)});
  } else if (event.kind == EventKind::undelivered) {
    life.undelivered.push_back({cursor.index, {event.value, event.data}});
  } else if (event.kind == EventKind::taskEnd) {
    life.ended = std::min(life.ended, cursor.index);
    life.outcome = static_cast<TaskOutcome>(event.detail);
    cursor.occurrences.erase(event.subject);
    cursor.innermost.erase(event.subject);
    std::erase(cursor.running[cursor.thread], event.subject);
  } else if (event.kind == EventKind::suspend && life.ended == kNoEvent) {
    const Stack* waits_in = stack(event.value);
    const std::uint64_t site = waits_in != nullptr ? waits_in->site : 0;
    life.suspensions.push_back({.at = cursor.index,
                                .task = event.subject,
                                .stack = waits_in != nullptr ? waits_in->id : 0,
                                .site = site,
                                .occurrence = cursor.occurrences[event.subject][site]++,
                                .awaited = static_cast<TaskId>(event.detail),
                                .cleaning_up = event.call != 0});
    std::erase(cursor.running[cursor.thread], event.subject);
  }
}

// A cancel that waits for a timer comes when it comes. One that waits for anything else may be
// waiting for this very task to get that far.
EventIndex Timeline::earliest_arrival(const Event& request, const Cursor& cursor) const {
  const auto canceller = static_cast<Canceller>(request.detail);
  if (const TimerLife* timer = timers.find(request.value);
      canceller == Canceller::timer && timer != nullptr) {
    return timer->set;
  }
  const TaskLife* requester = canceller == Canceller::task ? task(request.value) : nullptr;
  const auto fired = cursor.last_fired.find(request.value);
  if (requester == nullptr) {
    return cursor.index;
  }
  const Suspension& wait = requester->suspensions.back();
  const bool has_slept = process().native
                             ? stack(wait.stack) != nullptr &&
                                   symbols::waits_for_timer(stack(wait.stack)->frame.function)
                             : fired != cursor.last_fired.end() && fired->second > wait.at;
  return has_slept ? wait.at : cursor.index;
}

void Timeline::take_resource_event(const Event& event, Cursor& cursor) {
  if (event.kind == EventKind::fileChange) {
    const std::size_t split = event.data.find('\0');
    const bool renames = split != std::string_view::npos;
    if (renames) {
      renamings.push_back({cursor.index, cursor.task(), event.data.substr(0, split)});
    }
    if (renames || event.call == SYS_unlink || event.call == SYS_unlinkat) {
      while (const auto file = cursor.files.extract(event.data.substr(renames ? split + 1 : 0))) {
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
  if (is_transfer(event, type) || (event.kind == EventKind::fileWrite && event.value > 0)) {
    life.movements.push_back({cursor.index, event.kind != EventKind::receive, cursor.task(),
                              event.data.substr(0, event.value),
                              static_cast<std::uint64_t>(event.value)});
  } else if (event.kind == EventKind::connect || event.kind == EventKind::fileOpen) {
    life.opened = cursor.index;
    life.opener = cursor.task();
    if (event.kind == EventKind::connect && event.value == -EINPROGRESS) {
      life.connecting = {cursor.index, true, cursor.task()};
    }
    life.emptied = event.kind == EventKind::fileOpen && (event.detail & (O_TRUNC | O_EXCL)) != 0;
    life.created = event.kind == EventKind::fileOpen && (event.detail & O_CREAT) != 0;
    cursor.files.emplace(life.resource.name, event.subject);
  } else if (event.kind == EventKind::close ||
             (event.kind == EventKind::control && event.call == SYS_shutdown)) {
    life.closed = type != ResourceType::file ? std::min(life.closed, cursor.index) : life.closed;
    life.released = cursor.index;
    life.closer = cursor.task();
  }
}

}  // namespace halfdone
