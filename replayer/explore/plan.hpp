#pragma once

#include <optional>
#include <string>
#include <vector>

#include "replayer/analysis/timeline.hpp"
#include "replayer/world/brief.hpp"

namespace halfdone {

struct PlannedInjection {
  Injection injection;
  world::Trigger trigger;
  ThreadId thread = 0;
  TaskId task = 0;                 // that it cancels, in the baseline
  const CallLife* call = nullptr;  // that it restarts, or for a hold the acknowledgment
  EventIndex position = 0;         // in the baseline
  bool can_hold = false;           // there is I/O that could come late
  bool is_main_cut = false;        // in the middle of its transfer
  Nanoseconds margin = 0;          // how far short of the deadline its control stops

  [[nodiscard]] PlannedInjection late() const;
  [[nodiscard]] PlannedInjection again(std::uint32_t boundary) const;
  // In place of a cancel: parks the task there until the program's own cancel comes.
  [[nodiscard]] PlannedInjection held() const;
  [[nodiscard]] world::Trigger control() const;
  // Lets the call end, and makes it afresh.
  [[nodiscard]] world::Trigger twice(const Timeline& baseline) const;
  // Less is simpler.
  [[nodiscard]] int complexity() const;
};

inline bool cancels_task(const PlannedInjection& planned) {
  return planned.injection.cause == Cause::cancel && !planned.injection.restart;
}

// Whether it restarts a call that nobody named.
inline bool is_picked(const PlannedInjection& planned) {
  return planned.injection.restart && !planned.call->has(roles_of(Role::restartable));
}

struct Plan {
  std::vector<PlannedInjection> injections;  // the likeliest and simplest first
  std::uint64_t skipped = 0;
};

world::Place place_of(const Timeline& timeline, const Suspension& suspension);

// Whether sampling keeps this one of a sequence.
constexpr bool is_near_end(std::size_t index, std::size_t count, std::size_t kept) {
  return index < kept || index + kept >= count;
}

// Without `exhaustive`, long loops and long waits are sampled at their start and their end.
Plan plan_injections(const Timeline& baseline, bool exhaustive);

// The injection with this id, or a sample of those at the boundary with this id.
std::vector<PlannedInjection> plan_at(const Timeline& baseline, std::string_view id);

// The injection with this id, or the first at the boundary with this id.
std::optional<PlannedInjection> find_injection(const Timeline& baseline, std::string_view id);

}  // namespace halfdone
