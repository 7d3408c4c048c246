#pragma once

#include <string_view>

#include "formats/event.hpp"

namespace halfdone::probe {

// Sets what adapters gather in this run. `contracts` are packed as in contract_text.hpp.
void begin_survey(Detail detail, std::string_view contracts);

}  // namespace halfdone::probe
