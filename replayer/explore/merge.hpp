#pragma once

#include <set>

#include "replayer/analysis/timeline.hpp"

namespace halfdone {

// The injected runs that it refers to.
std::set<RunId> runs_of(const Exploration& exploration);
RunId last_run(const Exploration& exploration);

// Two explorations of one baseline as one, with no boundaries. Findings keep their numbers. Where
// the later one is partial, its run is kept even if it shows a bug that was known.
Exploration merge(Exploration earlier, Exploration later);

// Adds those of this process at which it has a verdict.
void add_boundaries(Exploration& exploration, const Timeline& baseline);

// The shards of one sweep as one machine would have reported them. Their witnesses must have ids of
// their own. Throws if they are not of one sweep.
Exploration join_shards(std::vector<Exploration> shards);

}  // namespace halfdone
