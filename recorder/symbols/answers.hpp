#pragma once

#include <string>
#include <string_view>

namespace halfdone::symbols {

// To a question as probe/question.hpp describes it. What is read of a file is kept for later runs.
std::string answer(std::string_view question);

// Whether a contract's name or glob stands for a function of this executable.
bool has_function(const std::string& path, const std::string& pattern);

}  // namespace halfdone::symbols
