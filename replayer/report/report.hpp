#pragma once

#include <string>

#include "formats/model.hpp"

namespace halfdone {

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

// The innermost frame of each library, those in the file of the first leak, and the program's own.
std::vector<Frame> telling_frames(const Finding& finding, const std::string& directory);
// In one sentence.
std::string_view gist_of(const Finding& finding);
// "cancelled at", "parked at" or "gave up at"
std::string_view landing_label(const Finding& finding);

// The words that run it again. `number` is 0 for a run that is no finding's witness.
std::string replay_command_line(const std::string& file, const Finding& finding,
                                std::size_t number);

// What running a recording would execute.
std::string describe_launch(const Command& command, const std::vector<Variable>& variables);

// None of these three is yet safe to print.
std::string describe_finding(const Finding& finding, std::size_t number, std::size_t injections,
                             const Context& context);
std::string describe_requirement(const Requirement& requirement);
std::string describe_sweep(const Exploration& exploration);

std::string as_markdown(const Finding& finding, std::size_t number, std::size_t injections,
                        const Context& context);

// The findings, then what was tried.
std::string report(const Exploration& exploration, const Context& context);

}  // namespace halfdone
