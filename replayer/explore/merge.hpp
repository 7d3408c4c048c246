#pragma once

#include <set>

#include "formats/model.hpp"

namespace halfdone {

// The injected runs that it refers to.
std::set<RunId> runs_of(const Exploration& exploration);
RunId last_run(const Exploration& exploration);

// Two explorations of one baseline as one, with no boundaries. Findings keep their numbers. Where
// the later one is partial, its run is kept even if it shows a bug that was known.
Exploration merge(Exploration earlier, Exploration later);

}  // namespace halfdone
