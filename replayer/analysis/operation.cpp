#include "replayer/analysis/operation.hpp"

#include <algorithm>

namespace halfdone {
namespace {

// The injection is still landing until the loop next has nothing to do.
EventIndex end_of_landing(const Timeline& timeline, const TaskLife& task, EventIndex injected) {
  for (const Turn& turn : timeline.turns_of(task.task.thread)) {
    if (turn.at > injected + 1 && timeline.events()[turn.at].detail != 0) {
      return turn.at;
    }
  }
  return kNoEvent;
}

const TimerLife* find_deadline(const Timeline& timeline, const Event& injection) {
  TimerId id = 0;
  injection.data.copy(reinterpret_cast<char*>(&id), sizeof id);
  const auto found = timeline.timers.find(id);
  return found != timeline.timers.end() ? &found->second : nullptr;
}

// A sleep that ends early may let the program get to cancels that it makes in any case.
bool is_new(const CancelRequest& request, const Timeline& injected, const Timeline& baseline) {
  const TaskLife* before = baseline.task_with_lineage(injected.task(request.task)->task.lineage);
  return request.canceller != Canceller::task || before == nullptr ||
         std::ranges::count(baseline.cancel_requests, before->task.id, &CancelRequest::task) == 0;
}

// Whether the second request is the first one, handed down to the task that does the waiting.
bool passes_on(const CancelRequest& outer, const CancelRequest& inner, const Timeline& injected) {
  const TaskLife& task = *injected.task(inner.task);
  if (inner.canceller == Canceller::task && inner.by == outer.task) {
    return task.task.parent == outer.task &&
           injected.task(outer.task)->suspension_by(inner.at).at < outer.at;
  }
  return inner.at == outer.at + 1 && inner.canceller == outer.canceller && inner.by == outer.by;
}

void trace_landing(Operation& operation, const Timeline& injected, const Timeline& baseline,
                   const TaskLife& named, EventIndex end) {
  const EventIndex start = operation.landed;
  // Work is often made a task just before the time-out is set on it.
  const std::set<TaskId> aimed_at =
      family_of(injected, named.task.id, named.suspension_by(operation.began).resumed, start);
  const auto is_aimed = [&](const CancelRequest& request) {
    return request.canceller == Canceller::timer
               ? operation.deadline != nullptr && injected.timers.contains(request.by) &&
                     injected.timers.at(request.by).owner == named.task.id
               : aimed_at.contains(request.task);
  };
  std::vector<const CancelRequest*> chain;
  for (const CancelRequest& request : injected.cancel_requests) {
    if (request.at < start || request.at > end || request.canceller == Canceller::shutdown ||
        (!is_aimed(request) && !is_new(request, injected, baseline))) {
      continue;
    }
    // Sleeps that the jump ends may lead to other cancels; the named task's own counts.
    if (chain.empty() || (!is_aimed(*chain.front()) && is_aimed(request))) {
      chain = {&request};
    } else if (passes_on(*chain.back(), request, injected)) {
      chain.push_back(&request);
    }
  }
  if (!chain.empty() && chain.front()->task != named.task.id &&
      aimed_at.contains(chain.front()->task)) {
    operation.landing.push_back(operation.anchor);
  }
  for (const CancelRequest* request : chain) {
    operation.landing.push_back(&injected.task(request->task)->suspension_by(request->at));
    operation.landed = request->at;
  }
}

EventIndex find_settled(const TaskLife& victim, EventIndex landed) {
  for (const Suspension& suspension : victim.suspensions) {
    if (suspension.at > landed && !suspension.cleaning_up) {
      return suspension.at;
    }
  }
  return victim.ended;
}

bool is_under_deadline(const Timeline& timeline, const Suspension& wait, EventIndex injected) {
  return std::ranges::any_of(timeline.timers, [&](const auto& entry) {
    const TimerLife& timer = entry.second;
    return timer.owner == wait.task && !timer.sleep && timer.set < injected &&
           timer.ended > wait.resumed;
  });
}

void note_aftermath(Operation& operation, const Timeline& injected) {
  std::vector<const Suspension*> cleanup;
  for (const auto& [id, task] : injected.tasks) {
    for (const Suspension* wait = task.suspension_after(operation.landed); wait != nullptr;
         wait = task.suspension_after(wait->at)) {
      if (wait->cleaning_up) {
        cleanup.push_back(wait);
      } else if (!operation.went_on) {
        operation.went_on =
            std::ranges::count(injected.frames(wait->stack), Origin::program, &Frame::origin) > 0;
      }
    }
  }
  std::ranges::sort(cleanup, {}, &Suspension::at);
  for (std::uint32_t index = 0; index < cleanup.size(); ++index) {
    if (operation.cause == Cause::cancel ||
        is_under_deadline(injected, *cleanup[index], injected.injections.front())) {
      operation.cleanup_boundaries.push_back(index + 1);
    }
  }
}

}  // namespace

std::set<TaskId> family_of(const Timeline& timeline, TaskId task, EventIndex since,
                           EventIndex until) {
  std::set<TaskId> family;
  for (std::vector<TaskId> open{task}; !open.empty();) {
    const TaskLife& life = *timeline.task(open.back());
    open.pop_back();
    family.insert(life.task.id);
    const auto started = [&](TaskId child) { return timeline.task(child)->started(); };
    for (auto child = std::ranges::lower_bound(life.children, since, {}, started);
         child != life.children.end() && started(*child) < until; ++child) {
      open.push_back(*child);
    }
  }
  return family;
}

std::optional<Operation> find_operation(const Timeline& injected, const Timeline& baseline) {
  if (injected.injections.empty()) {
    return std::nullopt;
  }
  const EventIndex at = injected.injections.front();
  const Event injection = injected.events()[at];
  const TaskLife* named = injected.task(injection.subject);
  if (named == nullptr) {
    return std::nullopt;
  }
  Operation operation{.cause = static_cast<Cause>(injection.call),
                      .anchor = &named->suspension_by(at),
                      .began = named->started(),
                      .landed = at};
  const EventIndex end = end_of_landing(injected, *named, at);
  if (operation.cause == Cause::deadline) {
    operation.deadline = find_deadline(injected, injection);
    operation.began = operation.deadline != nullptr ? operation.deadline->set : at;
  }
  operation.tasks = family_of(injected, named->task.id, operation.began, at);
  trace_landing(operation, injected, baseline, *named, end);

  if (!operation.landing.empty()) {
    const TaskLife& outermost = *injected.task(operation.landing.front()->task);
    operation.tasks.merge(
        family_of(injected, outermost.task.id, operation.began, operation.landed));
    for (const Suspension* suspension : operation.landing) {
      operation.tasks.insert(suspension->task);
      if (suspension->task != named->task.id) {
        operation.began = std::min(operation.began, injected.task(suspension->task)->started());
      }
    }
    operation.settled =
        find_settled(*injected.task(operation.landing.back()->task), operation.landed);
  }
  operation.forced = std::ranges::any_of(injected.injections, [&](EventIndex index) {
    return injected.events()[index].call == static_cast<std::uint16_t>(Cause::cancel);
  });
  note_aftermath(operation, injected);
  return operation;
}

}  // namespace halfdone
