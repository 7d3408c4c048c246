#pragma once

#include <filesystem>

#include "recorder/launch/scratch.hpp"
#include "recorder/launch/shared_memory.hpp"
#include "replayer/world/brief.hpp"

namespace halfdone {

template <std::size_t kSize>
void set_text(char (&field)[kSize], std::string_view text) {
  text.copy(field, kSize - 1);
}

// A run's shared memory with its brief, and the folder that takes its file changes.
struct Stage {
  Stage(world::Mode mode, const Survey& survey);

  SharedMemory memory;
  world::Brief& brief;
  Scratch scratch;
  std::filesystem::path files = scratch.path() / "files";
};

}  // namespace halfdone
