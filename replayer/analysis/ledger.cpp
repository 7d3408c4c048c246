#include "replayer/analysis/ledger.hpp"

#include <algorithm>

namespace halfdone {
namespace {

template <typename IsOwn>
std::vector<const CallLife*> calls_from(const Timeline& timeline, EventIndex first, Roles roles,
                                        IsOwn is_own) {
  std::vector<const CallLife*> found;
  for (const CallLife& call : timeline.calls_from(first)) {
    if (call.has(roles) && call.has_returned() && !call.is_inner_part(roles) && is_own(call)) {
      found.push_back(&call);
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

std::vector<const CallLife*> Books::own_calls(Roles roles) const {
  return calls_from(injected, operation.began, roles,
                    [&](const CallLife& call) { return is_part(call.task, call.ended); });
}

std::vector<const CallLife*> Books::own_calls_in_baseline(Roles roles) const {
  const Span& whole = operation.whole;
  const std::set<TaskId> tasks = whole.task != 0
                                     ? family_of(baseline, whole.task, whole.began, whole.ended)
                                     : std::set<TaskId>();
  return calls_from(baseline, whole.began, roles, [&](const CallLife& call) {
    return tasks.contains(call.task) && call.ended <= whole.ended;
  });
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
  Books books{operation, injected, baseline};
  enter_bytes(books);
  enter_tasks(books);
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
