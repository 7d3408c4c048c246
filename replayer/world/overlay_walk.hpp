#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "replayer/world/overlay_layers.hpp"

namespace halfdone::world {

// When a symbolic link in the last place is followed.
struct Follow {
  bool bare = false;     // "link"
  bool slashed = false;  // "link/"
};

enum class Ending : std::uint8_t { name, dot, dot_dot, root };

struct Resolved {
  long error = 0;
  Node parent;
  Node node;  // need not exist
  Ending ending = Ending::root;
  bool slashed = false;
  bool met_copy = false;             // so the kernel alone would not get here
  std::vector<std::string> aliases;  // the names of the links followed in the last place
};

// The kernel's path walk, over both layers. It stops at a /proc link to an open file other than a
// directory, since the text of such a link need not be a path.
Resolved resolve(const Layers& layers, std::string_view path, Follow follow);

}  // namespace halfdone::world
