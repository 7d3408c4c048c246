#include "replayer/analysis/ledger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "replayer/analysis/byte_ledger.hpp"

namespace halfdone {
namespace {

void find_thread_leaks(const Operation& operation, const Timeline& injected,
                       const Timeline& baseline, std::vector<Leak>& leaks) {
  // A pool's threads are stopped only once the tasks have ended.
  if (std::ranges::any_of(injected.tasks,
                          [](const auto& task) { return task.second.ended == kNoEvent; })) {
    return;
  }
  for (const auto& [id, thread] : injected.threads) {
    const auto before = baseline.threads.find(id);
    if (operation.tasks.contains(thread.starter) && thread.started >= operation.began &&
        thread.started < operation.landed && thread.ended == kNoEvent &&
        before != baseline.threads.end() && before->second.ended != kNoEvent) {
      leaks.push_back({.kind = "leaked-resource",
                       .effect = {fmt::format("thread {}", id),
                                  fmt::format("started thread {}, and never told it to stop", id),
                                  Fate::leaked, thread.starter, thread.started},
                       .certain = true});
    }
  }
}

void find_task_leaks(const Operation& operation, const Timeline& injected, const Timeline& baseline,
                     std::vector<Leak>& leaks) {
  for (const TaskId id : operation.tasks) {
    const TaskLife& task = *injected.task(id);
    const TaskLife* before = baseline.task_with_lineage(task.task.lineage);
    if (task.started() > operation.began && task.cancellable_from == kNoEvent &&
        operation.settled != kNoEvent && task.ended > operation.settled && before != nullptr &&
        before->ended != kNoEvent && before->outcome == TaskOutcome::returned) {
      leaks.push_back(
          {.kind = "broken-invariant",
           .effect = {"task " + task.task.name,
                      fmt::format("started task {}, which went on running", task.task.name),
                      Fate::leaked, task.task.parent, task.started()}});
    }
  }
}

}  // namespace

std::vector<Leak> find_leaks(const Operation& operation, const Timeline& injected,
                             const Timeline& baseline) {
  std::vector<Leak> leaks;
  for (const auto& [id, resource] : injected.resources) {
    const auto before = baseline.resources.find(id);
    if (before != baseline.resources.end()) {
      if (auto leak = find_byte_leak(operation, injected, resource, baseline, before->second)) {
        leaks.push_back(std::move(*leak));
      }
    }
  }
  find_thread_leaks(operation, injected, baseline, leaks);
  find_task_leaks(operation, injected, baseline, leaks);
  std::ranges::stable_sort(leaks, {}, [](const Leak& leak) {
    return std::pair(!leak.effect.metAt.has_value(), !leak.certain);
  });
  return leaks;
}

std::string_view remedy_for(std::string_view kind) {
  static const std::map<std::string_view, std::string_view> remedies = {
      {"stale-reply", "close the connection when a read is cancelled, or finish the read first"},
      {"lost-input",
       "keep what has been read where the next call finds it, or close the connection"},
      {"torn-output",
       "build the whole message before writing any of it, or close what was written to"},
      {"leaked-resource",
       "release it on every way out, cancellation included, and shield that clean-up"},
  };
  const auto found = remedies.find(kind);
  return found != remedies.end()
             ? found->second
             : "undo or finish on cancellation whatever this call changed before that await";
}

}  // namespace halfdone
