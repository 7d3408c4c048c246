#pragma once

#include <span>
#include <string_view>

// The kinds of finding. docs/kinds.md shows a buggy and a fixed form of each.
namespace halfdone::kind {

inline constexpr std::string_view kStaleReply = "stale-reply";
inline constexpr std::string_view kLostInput = "lost-input";
inline constexpr std::string_view kTornOutput = "torn-output";
inline constexpr std::string_view kLeakedResource = "leaked-resource";
inline constexpr std::string_view kLostWakeup = "lost-wakeup";
inline constexpr std::string_view kSwallowedCancel = "swallowed-cancel";
inline constexpr std::string_view kNotRestartable = "not-restartable";
inline constexpr std::string_view kAbandonedTask = "abandoned-task";
inline constexpr std::string_view kConcurrentReuse = "concurrent-reuse";
inline constexpr std::string_view kCancelAfterCommit = "cancel-after-commit";
inline constexpr std::string_view kCancelledCleanup = "cancelled-cleanup";
inline constexpr std::string_view kPublishAfterAck = "publish-after-ack";
inline constexpr std::string_view kBrokenInvariant = "broken-invariant";

struct Description {
  std::string_view name;
  std::string_view gist;
  std::string_view remedy;
};

std::span<const Description> all();
const Description& describe(std::string_view kind);

// Whether it says only that there was harm, and not which leak led to it.
constexpr bool is_unexplained(std::string_view kind) {
  return kind == kBrokenInvariant || kind == kNotRestartable;
}

}  // namespace halfdone::kind
