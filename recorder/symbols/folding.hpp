#pragma once

#include <vector>

#include "formats/model.hpp"

namespace halfdone::symbols {

Origin origin_of(const Frame& frame);

// Makes a thread's stack an await stack: it ends at the executor, and of each stretch of runtime
// frames only the one that was called into is left, and any race. Both are innermost first.
std::vector<Frame> fold(const std::vector<Frame>& frames);

// Whether the thread runs a blocking job of tokio's, and is not one of its workers.
bool is_in_blocking_pool(const std::vector<Frame>& frames);

}  // namespace halfdone::symbols
