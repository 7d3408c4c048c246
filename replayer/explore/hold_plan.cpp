#include "replayer/explore/hold_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "replayer/analysis/acknowledgment.hpp"
#include "replayer/explore/boundaries.hpp"

namespace halfdone {
namespace {

constexpr std::size_t kEndAcknowledgments = 3;
constexpr std::size_t kEndBoundaries = 100;

// Up to where each task could still lead to a publication.
std::map<TaskId, EventIndex> workers_of(const Timeline& run, const CallLife& acknowledgment) {
  std::map<TaskId, EventIndex> workers;
  for (const Publication& publication : publications_of(run, acknowledgment)) {
    EventIndex until = publication.at;
    for (const TaskLife* task = run.task(publication.task);
         task != nullptr && task->task.id != acknowledgment.task && until < acknowledgment.ended;
         task = run.task(task->task.parent)) {
      workers[task->task.id] = std::max(workers[task->task.id], until);
      until = task->started();
    }
  }
  return workers;
}

PlannedInjection hold_at(PlannedInjection planned, const Timeline& run, const Suspension& wait) {
  planned.injection.id.insert(0, boundary_id(run, wait));
  planned.trigger.anchor = place_of(run, wait);
  planned.position = wait.at;
  return planned;
}

}  // namespace

PlannedInjection plan_hold_control(const Timeline& baseline, const CallLife& acknowledgment) {
  PlannedInjection control{
      .injection = {.process = baseline.process().id,
                    .cause = Cause::hold,
                    .moment = Moment::ready},
      .trigger = {.cause = Cause::hold, .call_site = acknowledgment.site},
      .thread = baseline.tasks.empty() ? 1 : baseline.tasks.begin()->second.task.thread,
      .call = &acknowledgment};
  std::size_t ordinal = 0;
  for (const CallLife& call : baseline.calls) {
    if (call.has(roles_of(Role::acknowledgment)) && call.started < acknowledgment.started) {
      ++ordinal;
      control.trigger.call_occurrence += call.site == acknowledgment.site ? 1 : 0;
    }
  }
  control.injection.id = fmt::format("-h{}", ordinal);
  if (const TaskLife* task = baseline.task(acknowledgment.task)) {
    control.trigger.gate = place_of(baseline, task->suspension_by(acknowledgment.started));
    control.thread = task->task.thread;
  }
  return control;
}

Plan plan_holds(const PlannedInjection& control, const Timeline& its_run, const Timeline& baseline,
                bool exhaustive) {
  const CallLife* acknowledgment = its_run.counterpart(baseline, *control.call);
  if (acknowledgment == nullptr) {
    return {};
  }
  Plan plan;
  for (const auto& [id, until] : workers_of(its_run, *acknowledgment)) {
    const std::vector<Suspension>& waits = its_run.task(id)->suspensions;
    const std::size_t count =
        std::ranges::lower_bound(waits, until, {}, &Suspension::at) - waits.begin();
    for (std::size_t index = 0; index < count; ++index) {
      if (!exhaustive && !is_near_end(index, count, kEndBoundaries)) {
        ++plan.skipped;
        continue;
      }
      plan.injections.push_back(hold_at(control, its_run, waits[index]));
    }
  }
  return plan;
}

std::optional<PlannedInjection> find_hold(const Timeline& baseline, std::string_view id) {
  for (const CallLife* call : acknowledgments_in(baseline, true)) {
    const PlannedInjection control = plan_hold_control(baseline, *call);
    if (!id.ends_with(control.injection.id)) {
      continue;
    }
    for (const auto& [task_id, task] : baseline.tasks) {
      for (const Suspension& wait : task.suspensions) {
        if (PlannedInjection planned = hold_at(control, baseline, wait);
            planned.injection.id == id) {
          return planned;
        }
      }
    }
  }
  return std::nullopt;
}

std::vector<const CallLife*> acknowledgments_in(const Timeline& baseline, bool exhaustive) {
  std::map<std::uint64_t, std::vector<const CallLife*>> by_site;
  for (const CallLife& call : baseline.calls) {
    if (call.has(roles_of(Role::acknowledgment)) && call.outcome != CallOutcome::deferred) {
      by_site[call.site].push_back(&call);
    }
  }
  std::vector<const CallLife*> found;
  for (const auto& [site, calls] : by_site) {
    for (std::size_t index = 0; index < calls.size(); ++index) {
      if (exhaustive || is_near_end(index, calls.size(), kEndAcknowledgments)) {
        found.push_back(calls[index]);
      }
    }
  }
  std::ranges::sort(found, {}, &CallLife::started);
  return found;
}

}  // namespace halfdone
