#pragma once

#include <optional>
#include <string>

#include "replayer/analysis/peers.hpp"
#include "replayer/cli/commands.hpp"

// What halfdone does only with the user's leave.
namespace halfdone::cli {

// Throws unless the recording is this user's own, or the user agrees to run what it holds.
void require_trust(const Reader& reader, const Options& options, const Command& command,
                   const std::vector<Variable>& variables);
// The same for each test that a launcher started, since those are run by their own commands.
void require_trust_in_launched(const Reader& reader, const Options& options,
                               const RecordedRun& run);

// Why the program may not be run against these peers again, or nothing if it may.
std::optional<std::string> refusal_of_peers(const Peers& peers, const Options& options);

}  // namespace halfdone::cli
