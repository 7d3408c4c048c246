#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "formats/model.hpp"

namespace halfdone {

// As a shell would run it here. Throws if there is no such program.
Command find_command(const std::vector<std::string>& arguments);

// A sentence, if the probe cannot be preloaded into this program.
std::optional<std::string> why_unfollowed(const std::filesystem::path& program);

// A part of this halfdone, by its path under the prefix.
std::filesystem::path companion(std::string_view path);

// The probe that belongs to this halfdone. Throws if it is missing.
std::filesystem::path probe_library();

}  // namespace halfdone
