#include "replayer/analysis/operation.hpp"

#include <algorithm>

#include "recorder/symbols/names.hpp"

namespace halfdone {
namespace {

const TimerLife* find_deadline(const Timeline& timeline, const Event& injection) {
  TimerId id = 0;
  injection.data.copy(reinterpret_cast<char*>(&id), sizeof id);
  return timeline.timers.find(id);
}

// A sleep that ends early may let the program get to cancels that it makes in any case.
bool is_new(const CancelRequest& request, const Timeline& injected, const Timeline& baseline) {
  const TaskLife* before = baseline.counterpart(injected, request.task);
  if (request.canceller == Canceller::timer) {
    return false;  // another task's timeout keeps the time that it had left
  }
  return request.canceller != Canceller::task || before == nullptr || before->cancels.empty();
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
  const TaskSet aimed_at =
      family_of(injected, named.task.id, named.suspension_by(operation.began).resumed, start);
  const auto is_aimed = [&](const CancelRequest& request) {
    return request.canceller == Canceller::timer
               ? operation.deadline != nullptr && injected.timers.find(request.by) != nullptr &&
                     injected.timers.find(request.by)->owner == named.task.id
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

// A call that is cut off is over when it ends, even if its task goes on in the same step.
EventIndex find_over(const Operation& operation, const Timeline& injected, const TaskLife& victim) {
  if (operation.restarted != nullptr) {
    return operation.restarted->ended;
  }
  const auto own = std::ranges::find(operation.cut_calls, victim.task.id, &CallLife::task);
  const EventIndex settled = find_settled(victim, operation.landed);
  if (own == operation.cut_calls.end() || injected.is_runtimes(**own) || (*own)->ended > settled) {
    return settled;
  }
  // Unless the program's own lines around it have more to clean up.
  const Suspension& last = victim.suspension_by(settled - 1);
  return last.cleaning_up && last.at > (*own)->ended ? settled : (*own)->ended;
}

Span find_whole(const Operation& operation, const Timeline& injected, const Timeline& baseline) {
  if (operation.restarted != nullptr) {
    const CallLife* call = baseline.counterpart(injected, *operation.restarted);
    return call != nullptr ? Span{call->task, call->started, call->ended} : Span{};
  }
  const TaskId id =
      (operation.landing.empty() ? operation.anchor : operation.landing.front())->task;
  const TaskLife* task = baseline.counterpart(injected, id);
  if (task == nullptr) {
    return {};
  }
  if (operation.deadline != nullptr && operation.deadline->owner == id) {
    for (const auto& [timer_id, timer] : baseline.timers) {
      if (timer.owner == task->task.id && timer.ordinal == operation.deadline->ordinal) {
        return {task->task.id, timer.set, timer.ended};
      }
    }
  }
  return {task->task.id, task->started(), task->ended};
}

bool closes_connection(const Operation& operation, const Timeline& injected) {
  const auto in_cleanup = [&](EventIndex at) {
    return at > operation.landed && at <= operation.over;
  };
  return (operation.roles & roles_of(Role::cancelClosesResource)) != 0 ||
         std::ranges::any_of(injected.resources,
                             [&](const auto& entry) {
                               const ResourceLife& life = entry.second;
                               return life.resource.type != ResourceType::file &&
                                      in_cleanup(life.closed) &&
                                      operation.tasks.contains(life.closer) &&
                                      !life.movements.empty() &&
                                      life.movements.front().at < operation.landed;
                             }) ||
         std::ranges::any_of(injected.calls_from(operation.landed), [&](const CallLife& call) {
           return call.has(roles_of(Role::cancelClosesResource)) && in_cleanup(call.started) &&
                  operation.tasks.contains(call.task);
         });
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
    for (const Suspension* wait =
             task.ended > operation.landed ? task.suspension_after(operation.landed) : nullptr;
         wait != nullptr; wait = task.suspension_after(wait->at)) {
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
    if ((operation.cause == Cause::cancel && operation.restarted == nullptr) ||
        is_under_deadline(injected, *cleanup[index], injected.injections.front())) {
      operation.cleanup_boundaries.push_back(index + 1);
    }
  }
}

}  // namespace

void note_cut_calls(Operation& operation, const Timeline& injected) {
  for (const Suspension* wait : operation.landing) {
    const auto end = std::ssize(operation.cut_calls);
    for (const CallLife* call = injected.call_at(wait->task, wait->at); call != nullptr;
         call = call->outer) {
      if (call->started >= operation.began) {
        operation.cut_calls.insert(operation.cut_calls.begin() + end, call);
      }
    }
  }
  for (const Suspension* wait :
       operation.landing.empty() ? std::vector{operation.anchor} : operation.landing) {
    for (const CallLife* call = injected.call_at(wait->task, wait->at); call != nullptr;
         call = call->outer) {
      operation.roles |= call->roles;
    }
    for (const Contract* contract : contracts_on_stack(injected, wait->stack)) {
      operation.roles |= roles_of(contract->role);
    }
  }
}

std::vector<const Contract*> contracts_on_stack(const Timeline& run, StackId stack) {
  std::vector<const Contract*> found;
  for (const Frame& frame : run.frames(run.process().native ? stack : 0)) {
    std::ranges::copy_if(run.contracts, std::back_inserter(found), [&](const Contract* contract) {
      return symbols::is_named_by(contract->name, frame.function);
    });
  }
  return found;
}

TaskSet family_of(const Timeline& timeline, TaskId task, EventIndex since, EventIndex until) {
  TaskSet family;
  for (std::deque<TaskId> open{task}; !open.empty(); open.pop_front()) {
    const TaskLife& life = *timeline.task(open.front());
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
  // The injection is still landing until the loop next has nothing to do.
  const EventIndex end = operation.cause == Cause::hold ? named->suspension_by(at).resumed
                                                        : injected.next_idle_turn(*named, at + 1);
  if (operation.cause == Cause::deadline) {
    operation.deadline = find_deadline(injected, injection);
    operation.began = operation.deadline != nullptr ? operation.deadline->set : at;
  }
  if ((injection.detail & kRestarts) != 0) {
    const auto call = std::ranges::find(named->calls, injection.value, &CallLife::id);
    if (call == named->calls.end()) {
      return std::nullopt;
    }
    operation.restarted = *call;
    operation.began = (*call)->started;
    const auto next =
        std::ranges::upper_bound(named->calls, (*call)->ended, {}, &CallLife::started);
    operation.afresh = next != named->calls.end() && !(*call)->has_returned() ? *next : nullptr;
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
  }
  note_cut_calls(operation, injected);
  operation.whole = find_whole(operation, injected, baseline);
  if (!operation.landing.empty()) {
    operation.over =
        std::max(find_over(operation, injected, *injected.task(operation.landing.front()->task)),
                 find_over(operation, injected, *injected.task(operation.landing.back()->task)));
    operation.closes = closes_connection(operation, injected);
  }
  operation.forced = std::ranges::any_of(injected.injections, [&](EventIndex index) {
    return injected.events()[index].call == static_cast<std::uint16_t>(Cause::cancel);
  });
  note_aftermath(operation, injected);
  return operation;
}

}  // namespace halfdone
