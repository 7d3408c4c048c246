#pragma once

#include <filesystem>
#include <list>
#include <optional>
#include <vector>

#include "replayer/analysis/timeline.hpp"

// halfdone.toml, which docs/contracts.md describes. Each error names the file and the line.
namespace halfdone {

// As contracts match it: people also write module:Class.method, and method().
std::string function_name(std::string name);

// The nearest one at or above a path among the command's arguments, or else its folder.
std::optional<std::filesystem::path> find_contract_file(const Command& command);

std::vector<Contract> read_contract_file(const std::filesystem::path& path);

// Throws if one of those that were given to these runs names nothing in them.
void require_matches(const std::vector<Contract>& given, const std::list<Timeline>& baselines);

}  // namespace halfdone
