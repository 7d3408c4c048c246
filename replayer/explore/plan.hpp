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
  TaskId task = 0;          // that it cancels, in the baseline
  EventIndex position = 0;  // in the baseline
  bool can_hold = false;    // there is I/O that could come late
  bool before_start = false;
  Nanoseconds margin = 0;  // how far short of the deadline its control stops

  [[nodiscard]] PlannedInjection late() const;
  [[nodiscard]] PlannedInjection again(std::uint32_t boundary) const;
  [[nodiscard]] world::Trigger control() const;
  // Less is simpler.
  [[nodiscard]] int complexity() const;
};

struct Plan {
  std::vector<PlannedInjection> injections;  // the likeliest and simplest first
  std::uint64_t skipped = 0;
};

// Without `exhaustive`, long loops and long waits are sampled at their start and their end.
Plan plan_injections(const Timeline& baseline, bool exhaustive);

// The injection with this id, or the first at the boundary with this id.
std::optional<PlannedInjection> find_injection(const Timeline& baseline, std::string_view id);

}  // namespace halfdone
