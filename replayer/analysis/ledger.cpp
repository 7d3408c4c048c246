#include "replayer/analysis/ledger.hpp"

#include <algorithm>

namespace halfdone {
namespace {

template <typename IsOwn>
OwnCalls calls_from(const Timeline& timeline, EventIndex first, IsOwn is_own) {
  OwnCalls found;
  for (const CallLife& call : timeline.calls_from(first)) {
    if (call.roles != 0 && call.has_returned() && is_own(call)) {
      const bool nested = call.outer != nullptr && call.outer->object == call.object;
      found.push_back({&call, call.roles, nested ? call.outer->roles : 0});
    }
  }
  return found;
}

std::vector<const CallLife*> with_roles(const OwnCalls& calls, Roles roles) {
  std::vector<const CallLife*> found;
  for (const OwnCall& own : calls) {
    if ((own.roles & roles) != 0 && (own.outer_roles & roles) == 0) {
      found.push_back(own.call);
    }
  }
  return found;
}

// What a contract says stands unless the run shows harm.
void apply_contracts(const Operation& operation, Entry& entry) {
  const auto declares = [&](Role role) { return (operation.roles & roles_of(role)) != 0; };
  const bool is_data = entry.kind == kind::kTornOutput || entry.kind == kind::kLostInput ||
                       entry.kind == kind::kCancelAfterCommit;
  const std::optional<Fate> declared =
      is_data && declares(Role::transactional)             ? std::optional(Fate::undone)
      : is_data && declares(Role::idempotent)              ? std::optional(Fate::completed)
      : is_data && declares(Role::cancelPreservesProgress) ? std::optional(Fate::kept)
      : is_data && declares(Role::cancelClosesResource)    ? std::optional(Fate::closed)
      : !entry.ownership.empty() && declares(Role::waitOnlyCancellation)
          ? std::optional(Fate::handedOver)
          : std::nullopt;
  if (declared && entry.has_leaked()) {
    entry.if_harmless = declared;
    entry.weight = std::max(entry.weight, Weight::rootCause);
  }
}

}  // namespace

bool Books::is_part(TaskId task, EventIndex at) const {
  // A task that it started is all its own.
  return operation.tasks.contains(task) && at >= operation.began &&
         (at <= operation.over || injected.task(task)->started() > operation.began);
}

Books::Books(const Operation& cut_off, const Timeline& injected_run, const Timeline& baseline_run)
    : operation(cut_off), injected(injected_run), baseline(baseline_run) {
  own_ = calls_from(injected, operation.began,
                    [&](const CallLife& call) { return is_part(call.task, call.ended); });
  for (const CallLife& call : injected.calls_from(operation.began)) {
    if (call.started < operation.landed && call.ended > operation.landed) {
      open_at_landing.push_back(&call);
    }
  }
  const Span& whole = operation.whole;
  const TaskSet tasks =
      whole.task != 0 ? family_of(baseline, whole.task, whole.began, whole.ended) : TaskSet();
  own_in_baseline_ = calls_from(baseline, whole.began, [&](const CallLife& call) {
    return tasks.contains(call.task) && call.ended <= whole.ended;
  });
}

std::vector<const CallLife*> Books::own_calls(Roles roles) const { return with_roles(own_, roles); }

std::vector<const CallLife*> Books::own_calls_in_baseline(Roles roles) const {
  return with_roles(own_in_baseline_, roles);
}

Entry& Books::add(std::string_view kind, std::string resource, std::string summary, TaskId task,
                  EventIndex at) {
  return entries.emplace_back(Entry{kind,
                                    {std::move(resource), std::move(summary), Fate::leaked, task,
                                     at, std::nullopt, injected.site_of_work(task, at)}});
}

Entry& Books::add(std::string_view kind, const CallLife& call, std::string summary) {
  Entry& entry = add(kind, call.object != 0 ? injected.resource_name(call.object) : call.name(),
                     std::move(summary), call.task, call.started);
  entry.effect.site = injected.site_of(call);
  return entry;
}

std::vector<Entry> take_ledger(const Operation& operation, const Timeline& injected,
                               const Timeline& baseline) {
  if (operation.stall && operation.landing.empty()) {
    return {};
  }
  Books books(operation, injected, baseline);
  enter_bytes(books);
  // A native adapter does not tell who holds a task's handle.
  if (!injected.process().native) {
    enter_tasks(books);
  }
  // Otherwise only a wait was given up, and the work goes on.
  if (!operation.landing.empty()) {
    for (const auto enter : {enter_system_resources, enter_permits, enter_wakeups, enter_items,
                             enter_commits, enter_cleanup, enter_swallowing}) {
      enter(books);
    }
  }
  for (Entry& entry : books.entries) {
    apply_contracts(operation, entry);
  }
  std::ranges::stable_sort(books.entries, {}, [](const Entry& entry) {
    return std::pair(!entry.has_leaked(), entry.weight);
  });
  return std::move(books.entries);
}

}  // namespace halfdone
