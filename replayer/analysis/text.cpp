#include "replayer/analysis/text.hpp"

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <set>

namespace halfdone {

std::string quote_bytes(std::string_view bytes) {
  constexpr std::size_t kWidest = 56;
  std::string text;
  for (const char byte : bytes) {
    if (text.size() >= kWidest) {
      return fmt::format("\"{}\"...", text);
    }
    const auto code = static_cast<unsigned char>(byte);
    text += byte == '\r'                  ? "\\r"
            : byte == '\n'                ? "\\n"
            : byte == '"' || byte == '\\' ? std::string{'\\', byte}
            : code < ' ' || code > '~'    ? fmt::format("\\x{:02x}", code)
                                          : std::string(1, byte);
  }
  return fmt::format("\"{}\"", text);
}

std::string describe_duration(Nanoseconds time) {
  const double seconds = static_cast<double>(time) / 1e9;
  if (seconds >= 99.5) {
    return fmt::format("{:.0f} s", seconds);
  }
  return seconds >= 0.9995 ? fmt::format("{:.3g} s", seconds)
                           : fmt::format("{:.3g} ms", seconds * 1e3);
}

std::string count_of(std::uint64_t count, std::string_view noun) {
  if (count == 1) {
    return fmt::format("1 {}", noun);
  }
  if (noun.ends_with('y')) {
    return fmt::format("{} {}ies", count, noun.substr(0, noun.size() - 1));
  }
  return fmt::format("{} {}{}", count, noun, noun.ends_with('s') ? "es" : "s");
}

std::string_view relative_to(std::string_view directory, std::string_view path) {
  const bool inside = !directory.empty() && path.starts_with(directory) &&
                      path.substr(directory.size()).starts_with('/');
  return inside ? path.substr(directory.size() + 1) : path;
}

std::string describe_place(const Frame& frame, std::string_view directory) {
  std::string_view path = frame.file;
  const auto keep_after = [&](std::string_view marker) {
    if (const std::size_t at = path.rfind(marker); at != std::string_view::npos) {
      path.remove_prefix(path.find('/', at + marker.size()) + 1);
    }
  };
  if (frame.origin != Origin::program) {
    keep_after("-packages");
    keep_after("/lib/python");
    keep_after("/registry/src/");
    keep_after("/git/checkouts");
    keep_after("/usr/include");
  } else {
    path = relative_to(directory, path);
  }
  // With no debug information, the file is the executable.
  return frame.line != 0 ? fmt::format("{}:{}", path, frame.line)
                         : std::string(path.substr(path.rfind('/') + 1));
}

std::string short_name(std::string_view function) {
  const std::size_t last = function.find_last_of(".:");
  if (last == std::string_view::npos || last < 2) {
    return std::string(function);
  }
  const std::string_view with_owner = function.substr(function.find_last_of(".:", last - 2) + 1);
  const char initial =
      with_owner[std::min(with_owner.find_first_not_of('_'), with_owner.size() - 1)];
  return std::string(initial >= 'A' && initial <= 'Z' ? with_owner : function.substr(last + 1));
}

std::vector<Frame> library_frames(const std::vector<Frame>& stack) {
  std::vector<Frame> found;
  std::set<std::string> packages;
  for (const Frame& frame : stack) {
    if (frame.origin == Origin::program) {
      break;
    }
    const std::string place = describe_place(frame, {});
    if (frame.origin == Origin::library &&
        packages.insert(place.substr(0, place.find_first_of("/:"))).second) {
      found.push_back(frame);
    }
  }
  return found;
}

std::string describe_ending(const Ending& ending) {
  switch (ending.how) {
    case Ending::How::exited:
      return fmt::format("exited with status {}", ending.code);
    case Ending::How::signalled: {
      const char* name = sigabbrev_np(ending.code);
      return name != nullptr ? fmt::format("was killed by SIG{}", name)
                             : fmt::format("was killed by signal {}", ending.code);
    }
    case Ending::How::hung:
      return "hung";
    case Ending::How::replaced:
      return "executed another program";
    case Ending::How::stopped:
      return "was stopped";
    case Ending::How::unknown:
      break;
  }
  return "was cut short";
}

std::string_view name_of(Grade grade) {
  return std::array{"clean", "inconclusive", "suspected", "confirmed"}.at(
      static_cast<std::size_t>(grade));
}

std::string_view name_of(Fate fate) {
  return std::array{"completed",   "undone",          "kept for resumption",
                    "handed over", "resource closed", "leaked"}
      .at(static_cast<std::size_t>(fate));
}

std::string_view name_of(Cause cause) {
  return std::array{"deadline", "cancel", "hold"}.at(static_cast<std::size_t>(cause));
}

std::string_view name_of(TaskOutcome outcome) {
  return std::array{"returned", "cancelled", "failed"}.at(static_cast<std::size_t>(outcome));
}

std::string_view name_of(Moment moment) {
  return std::array{"pending", "ready", "partial"}.at(static_cast<std::size_t>(moment));
}

std::string_view source_of(const Process& process, EventIndex event) {
  return !process.modelledFrom ? "live" : event < *process.modelledFrom ? "replayed" : "modelled";
}

}  // namespace halfdone
