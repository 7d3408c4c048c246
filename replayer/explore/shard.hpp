#pragma once

#include "recorder/probe/hash.hpp"
#include "replayer/explore/plan.hpp"

namespace halfdone {

// One machine's share of a sweep.
//
// Injections that are judged by one another, or become one finding by their symptom, stay together.
// Shares go by hashes that hold in every run of the same code, so each machine may record its own
// baseline.
struct Shard {
  std::uint32_t index = 0;  // from 1
  std::uint32_t count = 0;  // 0 for the whole sweep

  [[nodiscard]] bool has(const Timeline& baseline, const PlannedInjection& planned) const {
    using probe::mix;
    const world::Trigger& trigger = planned.trigger;
    const std::uint64_t unit =
        baseline.process().native                  ? 0
        : is_picked(planned)                       ? mix(0, planned.call->name())
        : planned.injection.cause == Cause::hold   ? mix(trigger.call_site, trigger.call_occurrence)
        : planned.injection.cause == Cause::cancel ? mix(trigger.anchor.task, trigger.call_site)
                                                   : mix(trigger.anchor.task, trigger.timer + 1);
    return mix(unit, baseline.ordinal()) % count == index - 1;
  }
};

}  // namespace halfdone
