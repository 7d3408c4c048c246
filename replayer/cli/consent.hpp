#pragma once

#include <optional>
#include <string>

#include "replayer/analysis/peers.hpp"
#include "replayer/cli/commands.hpp"

// What halfdone does only with the user's leave.
namespace halfdone::cli {

// Throws unless the recording is this user's own, or the user agrees to run what it holds.
// Of `run`, the tests that a launcher started are shown too, since they are run by their own
// commands.
void require_trust(const Reader& reader, const Options& options, const Command& command,
                   const std::vector<Variable>& variables, const RecordedRun& run = RecordedRun());

// Why the program may not be run against these peers again, or nothing if it may.
std::optional<std::string> refusal_of_peers(const Peers& peers, const Options& options);

}  // namespace halfdone::cli
