#pragma once

#include "replayer/explore/plan.hpp"

namespace halfdone {

// As plan_injections, for a native process. With a boundary, only the injections there.
Plan plan_native(const Timeline& baseline, bool exhaustive, std::string_view only_boundary = {});

// What a stall that did no harm leads to. `is_elsewhere`: the deadline was not the held task's.
std::vector<PlannedInjection> stall_aftermaths(const PlannedInjection& planned, bool is_elsewhere);

}  // namespace halfdone
