#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/model.hpp"
#include "replayer/report/printable.hpp"

namespace halfdone::cli {

// One message of halfdone's own, on standard error.
void say(std::string_view message);
void say_notices(const std::vector<Notice>& notices);

// False, without asking, where nobody could answer.
bool can_ask();
bool ask(std::string_view question);

// A line that rewrites itself, shown only on a terminal. Empty text removes it.
void show_status(std::string_view text);

// As a shell reports it.
int exit_status(const Ending& ending);

}  // namespace halfdone::cli
