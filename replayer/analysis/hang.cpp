// Who waits for what.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "replayer/analysis/outcome.hpp"
#include "replayer/analysis/text.hpp"

namespace halfdone {
namespace {

constexpr std::size_t kMostWaiters = 12;

// "at test.py:9, in pool.py:40 Pool.get"
std::string describe_wait(const Timeline& run, StackId stack) {
  const std::vector<Frame> frames = run.frames(stack);
  if (frames.empty()) {
    return {};
  }
  std::string text = " at " + run.place(stack);
  if (const std::vector<Frame> libraries = library_frames(frames); !libraries.empty()) {
    const std::string place = describe_place(libraries.back(), {});
    text += fmt::format(", in {}{}", text.ends_with(place) ? "" : place + " ",
                        libraries.back().function);
  } else if (frames.front().origin == Origin::runtime) {
    const auto caller = std::ranges::find(frames, Origin::program, &Frame::origin);
    text += ", in " + (caller != frames.end() ? *std::prev(caller) : frames.front()).function;
  }
  return text;
}

std::string describe_task(const Timeline& run, const TaskLife& task) {
  const Suspension& wait = task.suspensions.back();
  std::string text = fmt::format("task {} waits{}", task.task.name, describe_wait(run, wait.stack));
  if (const TaskLife* awaited = run.task(wait.awaited)) {
    return fmt::format("{}, for task {}", text, awaited->task.name);
  }
  const EventIndex last_step = task.suspension_by(wait.at - 1).resumed;
  for (const auto& [id, resource] : run.resources) {
    const Movement* last = resource.movements.empty() ? nullptr : &resource.movements.back();
    if (last != nullptr && last->outgoing && last->task == task.task.id && last->at > last_step &&
        resource.resource.type == ResourceType::stream && resource.closed == kNoEvent &&
        resource.resource.endpoint != Endpoint::accepted) {
      return fmt::format("{}, for a reply from {}", text, run.resource_name(id));
    }
  }
  return text;
}

// A lock that was last let go has been handed to its longest waiter, and nobody else can get it.
std::vector<std::string> describe_forgotten(const Timeline& run) {
  std::map<ResourceId, const CallLife*> longest;
  std::map<ResourceId, const CallLife*> latest;
  for (const CallLife& call : run.calls) {
    if (call.has(roles_of(Role::acquires)) && call.ended == kNoEvent) {
      longest.try_emplace(call.object, &call);
    } else if (call.has(roles_of(Role::acquires, Role::releases)) && call.has_succeeded()) {
      const CallLife*& last = latest[call.object];
      last = last == nullptr || last->ended < call.ended ? &call : last;
    }
  }
  std::vector<std::string> lines;
  for (const auto& [object, waiter] : longest) {
    const CallLife* last = latest[object];
    if (run.process().native && last != nullptr && last->has(roles_of(Role::releases)) &&
        last->started > waiter->started) {
      lines.push_back(fmt::format(
          "the future that waits at {} was given the {} and woken, but never polled again",
          run.place(waiter->stack), run.resource_name(object)));
    }
  }
  return lines;
}

std::string describe_target(const Timeline& run, const Event& wait) {
  switch (static_cast<WaitTarget>(wait.detail)) {
    case WaitTarget::lock:
      return "a lock, condition or queue";
    case WaitTarget::thread:
      return fmt::format("thread {} to end", wait.value);
    case WaitTarget::time:
      return "time to pass";
    case WaitTarget::child:
      return "a child process";
    case WaitTarget::signal:
      return "a signal";
    case WaitTarget::resources:
      break;
  }
  Readiness first{};
  std::memcpy(&first, wait.data.data(), std::min(wait.data.size(), sizeof first));
  return first.resource != 0 ? run.resource_name(first.resource) : "I/O";
}

}  // namespace

std::vector<std::string> describe_hang(const Timeline& run) {
  if (run.hang == kNoEvent) {
    return {"the program hung"};
  }
  std::vector<std::string> waiters;
  std::set<ThreadId> loops;
  for (const auto& [id, task] : run.tasks) {
    if (task.task.inferred && !task.sites.empty()) {
      waiters.push_back(fmt::format("task {} was last{}", task.task.name,
                                    describe_wait(run, task.sites.back().second)));
    } else if (task.ended == kNoEvent && !task.task.inferred) {
      waiters.push_back(describe_task(run, task));
      if (task.suspensions.back().resumed == kNoEvent) {
        loops.insert(task.task.thread);
      }
    }
  }
  const bool only_threads = waiters.empty() && !run.tasks.empty() && !run.process().native;
  std::ranges::move(describe_forgotten(run), std::back_inserter(waiters));
  std::map<ThreadId, std::pair<std::string, std::string>> threads;
  for (EventIndex at = run.hang; at < run.events().size(); ++at) {
    const Event wait = run.events()[at];
    if (wait.kind == EventKind::threadWait && !loops.contains(wait.subject) &&
        !(run.process().native && !waiters.empty())) {
      auto& [place, target] = threads[wait.subject];
      (wait.call != 0 ? place : target) =
          wait.call != 0 ? describe_wait(run, wait.value) : ", for " + describe_target(run, wait);
    }
  }
  for (const auto& [id, wait] : threads) {
    waiters.push_back(fmt::format("{} waits{}{}",
                                  id == 1 ? "the main thread" : fmt::format("thread {}", id),
                                  wait.first, wait.second));
  }
  if (waiters.size() > kMostWaiters) {
    const std::size_t more = waiters.size() - kMostWaiters;
    waiters.resize(kMostWaiters);
    waiters.push_back(fmt::format("and {} more", more));
  }
  const auto reason = static_cast<HangReason>(run.events()[run.hang].detail);
  waiters.insert(waiters.begin(), only_threads ? "the process cannot exit:"
                                  : reason == HangReason::stall
                                      ? "the program hung, with its peers silent:"
                                  : reason == HangReason::deadlock
                                      ? "the program hung, with nothing left to wake it:"
                                      : "the program hung, with only timers going on:");
  return waiters;
}

}  // namespace halfdone
