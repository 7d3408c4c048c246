#pragma once

#include <optional>

#include "replayer/analysis/ledger.hpp"
#include "replayer/analysis/outcome.hpp"

namespace halfdone {

// How the program took the loss of the same task at earlier boundaries.
struct Absence {
  bool tolerated = false;  // it passed without the task, or without more of its work
  std::string signature;   // how it fails when the task never runs at all
};

// What one injected run shows, before any control.
struct Judgement {
  enum class Kind : std::uint8_t { clean, leak, harm };

  Kind kind{};
  Outcome outcome;
  std::string reason;
  Finding finding;       // unless it is clean; with no grade, injection or witness yet
  bool went_on = false;  // as in Operation
  std::vector<std::uint32_t> cleanup_boundaries;
};

// Nothing if the injection did not happen.
std::optional<Judgement> judge(const Timeline& injected, const Ending& command,
                               const Timeline& baseline, const Injection& injection,
                               const Absence& absence);

// Whether two findings are the same bug.
bool is_same_bug(const Finding& one, const Finding& other);

}  // namespace halfdone
