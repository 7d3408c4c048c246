#pragma once

#include "replayer/analysis/ledger.hpp"

namespace halfdone {

// What the operation left half done on one connection, pipe or file. `whole` is the same resource
// in the baseline, whose movements are those of the injected run up to the injection.
std::optional<Leak> find_byte_leak(const Operation& operation, const Timeline& injected,
                                   const ResourceLife& resource, const Timeline& baseline,
                                   const ResourceLife& whole);

}  // namespace halfdone
