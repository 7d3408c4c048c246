#pragma once

#include <optional>
#include <string>
#include <vector>

#include "replayer/analysis/kinds.hpp"
#include "replayer/analysis/operation.hpp"

namespace halfdone {

// How well a leak accounts for harm, best first.
enum class Weight : std::uint8_t { breach, rootCause, met, certain, likely, possible, faint };

// One effect that the cancellation cut off.
struct Entry {
  std::string_view kind;  // of the finding that it makes, if it leaked
  Effect effect;
  Weight weight = Weight::likely;
  std::string meeting;  // how later work met it, if it did
  // Code that halfdone cannot see may make up for a leak, so a run with no harm overrules it with
  // this fate. Nothing means that no more can be said of it.
  std::optional<Fate> if_harmless;
  // It would have been met just the same had the program agreed to lose this work.
  bool binds_others = false;
  std::vector<Step> ownership;
  const Suspension* abandoned_wait = nullptr;
  bool found_no_owner = false;

  [[nodiscard]] bool has_leaked() const { return effect.fate == Fate::leaked; }
  [[nodiscard]] bool is_certain() const { return if_harmless == Fate::leaked; }
};

// With what the ledger's parts choose by, so that none has to walk all calls again.
struct OwnCall {
  const CallLife* call;
  Roles roles;
  Roles outer_roles;  // of a call around it on the same object
};
using OwnCalls = std::vector<OwnCall>;

// An operation in the injected run, beside the baseline that shows it whole. Each part of the
// ledger reads one sort of effect from it, so no protocol or library is known to any.
class Books {
 public:
  Books(const Operation& cut_off, const Timeline& injected_run, const Timeline& baseline_run);

  const Operation& operation;
  const Timeline& injected;
  const Timeline& baseline;
  std::vector<const CallLife*> open_at_landing;  // of any task, since the operation began
  std::vector<Entry> entries;

  // Whether one of the operation's tasks did something at this event as part of it.
  [[nodiscard]] bool is_part(TaskId task, EventIndex at) const;
  // The operation's calls that have one of these roles and returned, in order.
  [[nodiscard]] std::vector<const CallLife*> own_calls(Roles roles) const;
  [[nodiscard]] std::vector<const CallLife*> own_calls_in_baseline(Roles roles) const;

  Entry& add(std::string_view kind, std::string resource, std::string summary, TaskId task,
             EventIndex at);
  Entry& add(std::string_view kind, const CallLife& call, std::string summary);

 private:
  OwnCalls own_;
  OwnCalls own_in_baseline_;
};

void enter_bytes(Books& books);
void enter_permits(Books& books);
void enter_items(Books& books);
void enter_wakeups(Books& books);
void enter_tasks(Books& books);
void enter_system_resources(Books& books);
void enter_commits(Books& books);
void enter_cleanup(Books& books);
void enter_swallowing(Books& books);

// Every effect that was in flight at the landing, with its fate. Leaks come first, by weight.
std::vector<Entry> take_ledger(const Operation& operation, const Timeline& injected,
                               const Timeline& baseline);

}  // namespace halfdone
