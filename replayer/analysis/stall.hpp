#pragma once

#include "replayer/analysis/operation.hpp"

namespace halfdone {

// The work that a deadline cut off in a native process. Nothing there says that a future was
// dropped, so its landing is empty unless the stacks show a race that this deadline could win.
// `position` is the injection's boundary in the baseline. Nothing if no deadline came.
std::optional<Operation> find_stalled_operation(const Timeline& injected, const Timeline& baseline,
                                                EventIndex position, bool was_cut);

}  // namespace halfdone
