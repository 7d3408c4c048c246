// Tasks that ran on after the wait for them had ended, and what else used their resources.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "replayer/analysis/ledger.hpp"
#include "replayer/analysis/text.hpp"

namespace halfdone {
namespace {

constexpr std::size_t kMostTasks = 16;
constexpr Roles kMeantToBeShared = roles_of(Role::acquires, Role::releases, Role::produces,
                                            Role::notifies, Role::awaitsNotice, Role::creates);

struct Abandonment {
  const TaskLife* task;
  const Suspension* wait;
  EventIndex at;
};

const Suspension* same_wait(const Books& books, const Suspension& wait) {
  const TaskLife* waiter = books.baseline.counterpart(books.injected, wait.task);
  if (waiter == nullptr) {
    return nullptr;
  }
  const auto found = std::ranges::find_if(waiter->suspensions, [&](const Suspension& other) {
    return other.site == wait.site && other.occurrence == wait.occurrence;
  });
  return found != waiter->suspensions.end() ? &*found : nullptr;
}

// Only a wait that outlasts the task in the baseline was given up because of the injection.
std::optional<Abandonment> find_abandonment(const Books& books, const TaskLife& task) {
  const Operation& operation = books.operation;
  const EventIndex injection = books.injected.injections.front();
  const TaskLife* whole =
      task.ended < injection ? nullptr : books.baseline.counterpart(books.injected, task.task.id);
  if (whole == nullptr || task.started() > injection ||
      std::ranges::count(operation.landing, task.task.id, &Suspension::task) > 0) {
    return std::nullopt;
  }
  for (const TaskLink& link : task.links) {
    const TaskLife* waiter = link.how <= Link::shields ? books.injected.task(link.by) : nullptr;
    const Suspension* wait = waiter != nullptr ? waiter->suspension_after(link.at) : nullptr;
    if (wait != nullptr && wait->at < injection && wait->resumed > injection &&
        wait->resumed < task.ended) {
      const Suspension* before = same_wait(books, *wait);
      if (before != nullptr && whole->ended < before->resumed) {
        return Abandonment{&task, wait, wait->resumed};
      }
    }
  }
  if (!operation.landing.empty() && operation.tasks.contains(task.task.id) &&
      task.started() > operation.began && task.ended > operation.over &&
      whole->ended <= operation.whole.ended && whole->ended != kNoEvent) {
    return Abandonment{&task, operation.landing.back(), operation.over};
  }
  return std::nullopt;
}

// What the program did about the task afterwards.
struct Custody {
  EventIndex cancelled = kNoEvent;
  EventIndex joined = kNoEvent;
  bool owned = false;
  bool stopped_at_once = false;

  Custody(const Timeline& run, const Abandonment& abandonment) {
    const TaskLife& task = *abandonment.task;
    for (const CancelRequest& request : run.cancel_requests) {
      if (request.task == task.task.id && request.canceller != Canceller::shutdown) {
        cancelled = std::min(cancelled, request.at);
      }
    }
    stopped_at_once = cancelled != kNoEvent && task.suspension_after(cancelled) == nullptr;
    for (const TaskLink& link : task.links) {
      // The runtime gathers what is left as it shuts down.
      const bool counts = link.at < task.shutdown_from;
      owned = owned || (link.how == Link::owns && counts);
      if (link.how != Link::owns && link.at > abandonment.at && counts) {
        joined = std::min(joined, link.at);
      }
    }
  }
};

struct Conflict {
  Step step;
  std::string resource;
};

// The first use by another task of an object that this one has a call on.
std::optional<Conflict> conflict_in_memory(const Timeline& run, const TaskSet& family,
                                           EventIndex from, EventIndex until) {
  std::set<std::pair<ResourceId, const Function*>> used;
  const auto key = [](const CallLife& call) {
    return std::pair(call.object, call.object != 0 ? nullptr : call.function);
  };
  for (const TaskId id : family) {
    for (const CallLife* call : run.task(id)->calls) {
      if (call->ended > from && !call->has(kMeantToBeShared) &&
          !call->is_inner_part(kMeantToBeShared)) {
        used.insert(key(*call));
      }
    }
  }
  for (const CallLife& call : run.calls_from(from)) {
    if (call.started < until && !family.contains(call.task) && !call.has(kMeantToBeShared) &&
        used.contains(key(call))) {
      return Conflict{
          {call.object != 0 ? fmt::format("{} was called on the same {}", short_name(call.name()),
                                          run.resource_name(call.object))
                            : fmt::format("{} was started again", short_name(call.name())),
           run.site_of(call), call.started},
          call.object != 0 ? run.resource_name(call.object) : call.name()};
    }
  }
  return std::nullopt;
}

std::optional<Conflict> conflict_in_io(const Timeline& run, const TaskSet& family, EventIndex from,
                                       EventIndex until) {
  std::optional<Conflict> first;
  for (const auto& [id, resource] : run.resources) {
    const auto is_theirs = [&](const Movement& movement) { return family.contains(movement.task); };
    if (resource.only_wakes() || std::ranges::none_of(resource.movements, is_theirs)) {
      continue;
    }
    const std::string name = run.resource_name(id);
    const auto consider = [&](TaskId task, EventIndex at, std::string_view verb) {
      if (at > from && at < until && !family.contains(task) && (!first || at < first->step.event)) {
        first =
            Conflict{{fmt::format("{} was {}", name, verb), run.site_of_work(task, at), at}, name};
      }
    };
    for (const Movement& movement : resource.movements) {
      if (movement.task != 0) {
        consider(movement.task, movement.at, movement.outgoing ? "written to" : "read from");
      }
    }
    consider(resource.closer, resource.released, "closed");
  }
  return first;
}

std::optional<Conflict> find_conflict(const Timeline& run, const Abandonment& abandonment,
                                      const Custody& custody) {
  const TaskLife& task = *abandonment.task;
  const EventIndex until = std::min({task.ended, task.shutdown_from, custody.joined,
                                     custody.stopped_at_once ? custody.cancelled : kNoEvent});
  const TaskSet family = family_of(run, task.task.id, task.started(), kNoEvent);
  const auto in_memory = conflict_in_memory(run, family, abandonment.at, until);
  const auto in_io = conflict_in_io(run, family, abandonment.at, until);
  return in_memory && (!in_io || in_memory->step.event < in_io->step.event) ? in_memory : in_io;
}

void enter_abandoned(Books& books, const Abandonment& abandonment) {
  const Timeline& run = books.injected;
  const TaskLife& task = *abandonment.task;
  const std::string& name = task.task.name;
  const Custody custody(run, abandonment);
  const std::optional<Conflict> conflict = find_conflict(run, abandonment, custody);
  const bool joined = custody.joined != kNoEvent;
  const Fate fate = custody.stopped_at_once || (custody.cancelled != kNoEvent && joined)
                        ? Fate::undone
                    : joined || custody.owned ? Fate::handedOver
                                              : Fate::leaked;
  Entry& entry = books.add(conflict ? kind::kConcurrentReuse : kind::kAbandonedTask, "task " + name,
                           "started task " + name, task.task.parent, task.started());
  entry.effect.site = task.started_by != 0 ? run.site(task.started_by) : entry.effect.site;
  entry.found_no_owner = fate == Fate::leaked;
  if (fate != Fate::leaked && !conflict) {
    entry.effect.fate = fate;
    return;
  }
  entry.effect.summary += custody.cancelled < (conflict ? conflict->step.event : kNoEvent)
                              ? ", and cancelled it without waiting for it to end"
                              : ", which ran on once the wait for it had ended";
  const bool shielded = std::ranges::count(task.links, Link::shields, &TaskLink::how) > 0;
  // Few functions that wait for tasks expect a cancel, so one that nobody named must show harm.
  const CallLife* restarted = books.operation.restarted;
  if (restarted == nullptr || restarted->has(roles_of(Role::restartable)) || fate != Fate::leaked) {
    entry.if_harmless = shielded ? Fate::handedOver : fate;
  }
  entry.weight = shielded ? Weight::possible : conflict ? Weight::rootCause : Weight::certain;
  entry.abandoned_wait = abandonment.wait;
  entry.ownership = {
      {"task " + name + " was created", entry.effect.site, task.started()},
      {"the wait for it was abandoned", run.site(abandonment.wait->stack), abandonment.at}};
  if (conflict) {
    entry.ownership.push_back(conflict->step);
    entry.effect.resource = conflict->resource;
    entry.effect.metAt = conflict->step.event;
  } else if (task.ended != kNoEvent && task.outcome == TaskOutcome::returned) {
    entry.effect.metAt = task.ended;
    entry.meeting = "it ran to its end with nobody waiting for it";
  }
}

}  // namespace

void enter_tasks(Books& books) {
  std::size_t entered = 0;
  for (const auto& [id, task] : books.injected.tasks) {
    if (const auto abandonment = find_abandonment(books, task)) {
      enter_abandoned(books, *abandonment);
      if (++entered == kMostTasks) {
        break;
      }
    }
  }
}

}  // namespace halfdone
