#include "replayer/analysis/surfacing.hpp"

#include <filesystem>
#include <fstream>

#include "recorder/symbols/native_frames.hpp"

namespace halfdone {
namespace {

using symbols::holds_any;

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char one) { return std::tolower(one); });
  return lower;
}

// Exploring runs the program, so its source is most likely here.
std::string source_of(const Frame* frame) {
  std::string line;
  std::ifstream file;
  if (frame != nullptr && std::filesystem::is_regular_file(frame->file)) {
    file.open(frame->file);
  }
  for (std::uint32_t number = 0; file && number < frame->line; ++number) {
    std::getline(file, line);
  }
  return line;
}

bool names_timeout(std::string_view message) {
  return holds_any(message, {"Elapsed(", "deadline has elapsed", "TimedOut"});
}

// What the program did between the landing and an event.
struct Meanwhile {
  bool has_worked = false;
  Nanoseconds waited = 0;

  Meanwhile(const Timeline& run, EventIndex landed, EventIndex until) {
    Nanoseconds first = 0;
    for (EventIndex at = landed; at < std::min<EventIndex>(until, run.events().size()); ++at) {
      const Event event = run.events()[at];
      const auto resource = run.resources.find(event.subject);
      has_worked =
          has_worked || event.kind == EventKind::timerSet ||
          (resource != run.resources.end() && is_transfer(event, resource->second.resource.type));
      if (event.kind == EventKind::clock && event.subject == CLOCK_MONOTONIC) {
        first = first != 0 ? first : event.value;
        waited = event.value - first;
      }
    }
  }
};

// Whether it is in a function that the cancelled await was in, and not before that await.
bool is_at_landing(const Frame* failed, const Operation& operation, const Timeline& run) {
  if (failed == nullptr || failed->origin != Origin::program || failed->line == 0 ||
      operation.landing.empty()) {
    return true;
  }
  return std::ranges::any_of(run.frames(operation.landing.front()->stack), [&](const Frame& frame) {
    return frame.function == failed->function &&
           (frame.line <= failed->line || !frame.file.ends_with(".rs"));
  });
}

}  // namespace

bool is_surfacing(const Outcome& outcome, const Operation& operation, const Timeline& run,
                  bool leak_was_met) {
  if (outcome.kind != Outcome::Kind::failed) {
    return false;
  }
  // A timeout that comes a good while later is another, and may be what the harm looks like.
  const auto is_soon = [&](EventIndex at) {
    return !operation.stall ||
           Meanwhile(run, operation.landed, at).waited <= operation.stall->lasted / 2;
  };
  // A peer in the same process may be the first to complain.
  if (operation.stall && std::ranges::any_of(run.failures, [&](EventIndex at) {
        return at > operation.landed && names_timeout(run.events()[at].data) && is_soon(at);
      })) {
    return true;
  }
  const bool at_once = !Meanwhile(run, operation.landed, outcome.at).has_worked;
  if (outcome.at == kNoEvent) {
    return at_once && run.process().ending.how == Ending::How::exited;
  }
  const Event failure = run.events()[outcome.at];
  if (holds_any(failure.data, {"AddressSanitizer", "JoinError::Cancelled"})) {
    return !holds_any(failure.data, {"AddressSanitizer"});
  }
  const Frame* frame = run.own_frame(failure.value);
  const std::string message = lower_case(failure.data);
  const std::string source = lower_case(source_of(frame));
  const auto speaks_of_it = [](std::string_view text) {
    return holds_any(text, {"timeout", "timed out", "timed_out", "elapsed", "deadline", "canceled",
                            "cancelled", "aborted"});
  };
  if (holds_any(message + source, {"assert", "expect_", "check(", "require("}) ||
      (message.starts_with("a test failure") && !holds_any(message, {"exception", ": failed"}))) {
    const std::string_view tested = std::string_view(source).substr(0, source.find('"'));
    return at_once && operation.stall &&
           (speaks_of_it(tested) || holds_any(tested, {".is_ok()", ".index()"}));
  }
  return (speaks_of_it(message) && !leak_was_met && is_soon(outcome.at)) ||
         (operation.stall && at_once && is_at_landing(frame, operation, run));
}

bool is_about_closing(const Outcome& outcome) {
  return outcome.kind == Outcome::Kind::failed && !outcome.lines.empty() &&
         holds_any(lower_case(outcome.lines.front()),
                   {"eof", "end of file", "broken pipe", "brokenpipe", "reset", "closed",
                    "disconnected"});
}

}  // namespace halfdone
