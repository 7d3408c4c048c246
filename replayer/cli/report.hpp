#pragma once

#include <string>

#include "formats/model.hpp"

namespace halfdone::cli {

struct Tally {
  std::size_t total = 0;
  std::size_t clean = 0;
  std::size_t confirmed = 0;
  std::size_t suspected = 0;
  std::size_t inconclusive = 0;
};

Tally tally(const Exploration& exploration);
bool is_full_answer(const Exploration& exploration);

struct Context {
  std::string file;       // the recording, as the user would type it
  std::string directory;  // paths under it are shown relative to it
  std::vector<SourceFile> sources;
};

// The frame's line of source, or else its function.
std::string source_line(const std::vector<SourceFile>& sources, const Frame& frame);

// The findings, then what was tried.
std::string report(const Exploration& exploration, const Context& context);

}  // namespace halfdone::cli
