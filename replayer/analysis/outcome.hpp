#pragma once

#include <string>
#include <vector>

#include "replayer/analysis/timeline.hpp"

namespace halfdone {

// How a run went, whatever was injected.
struct Outcome {
  enum class Kind : std::uint8_t {
    passed,
    surfaced,  // it failed, but only with the injected cancellation itself
    failed,
    hung,
  };

  Kind kind{};
  std::string signature;           // the same for runs that went wrong in the same way
  std::vector<std::string> lines;  // for people
  EventIndex at = kNoEvent;

  [[nodiscard]] bool is_bad() const { return kind >= Kind::failed; }
};

// `command` is how the whole command ended. Failures that the baseline has too do not count.
// A cancellation that halfdone itself catches cannot surface.
Outcome find_outcome(const Timeline& run, const Ending& command, const Timeline& baseline,
                     bool may_surface = true);

// Who waits for what, in a process that hung.
std::vector<std::string> describe_hang(const Timeline& run);

}  // namespace halfdone
