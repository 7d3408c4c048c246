#pragma once

#include <string>
#include <vector>

#include "replayer/analysis/operation.hpp"

namespace halfdone {

struct Leak {
  std::string kind;
  Effect effect;
  std::string meeting;   // how later work met it, if it did
  bool certain = false;  // no code that halfdone cannot see could have made up for it
};

// What the operation left half done, with the likeliest cause of harm first. The baseline tells
// what a whole message or a whole reply is, so no protocol is known here.
std::vector<Leak> find_leaks(const Operation& operation, const Timeline& injected,
                             const Timeline& baseline);

std::string_view remedy_for(std::string_view kind);

}  // namespace halfdone
