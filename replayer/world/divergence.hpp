#pragma once

#include <string>

#include "formats/event.hpp"

namespace halfdone::world {

// Says what the recording has at this point, and what the program does instead.
std::string describe_divergence(const Event& recorded, const Event& replayed);

}  // namespace halfdone::world
