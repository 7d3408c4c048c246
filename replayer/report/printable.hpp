#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace halfdone {

// Recorded text as a terminal can only show it: what could act on one becomes an escape.
std::string printable(std::string_view text);

// As a shell would need it typed.
std::string shell_words(const std::vector<std::string>& words);

}  // namespace halfdone
