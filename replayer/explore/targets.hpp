#pragma once

#include <string_view>
#include <vector>

#include "replayer/analysis/timeline.hpp"

namespace halfdone {

// The source of the contracts that --op makes.
inline constexpr std::string_view kOpOption = "--op";

// The calls to cancel and make afresh: those that were named, and those that the test's own code
// awaits. With --op, only the ones that it names.
std::vector<const CallLife*> calls_to_restart(const Timeline& baseline);

bool is_limited_by_op(const Timeline& baseline);

}  // namespace halfdone
