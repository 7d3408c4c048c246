#pragma once

#include "replayer/analysis/operation.hpp"
#include "replayer/analysis/outcome.hpp"

namespace halfdone {

// Whether a server in the process gave up on a connection and closed it, and then its client
// failed.
bool is_a_hang_up(const Outcome& outcome, const Operation& operation, const Timeline& injected);

// A native process has no chain of errors to follow, so these go by what it printed, where, and
// how soon.

// Whether the failure is only the timeout or the cancel coming to light.
bool is_surfacing(const Outcome& outcome, const Operation& operation, const Timeline& run,
                  bool leak_was_met);

// Whether the failure only says that a connection has been closed.
bool is_about_closing(const Outcome& outcome);

}  // namespace halfdone
