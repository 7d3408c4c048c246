#include "replayer/analysis/kinds.hpp"

#include <algorithm>

namespace halfdone::kind {
namespace {

constexpr Description kAll[] = {
    {kStaleReply, "close the connection when a read is cancelled, or finish the read first"},
    {kLostInput,
     "keep what was taken where the next call finds it, put it back, or close its source"},
    {kTornOutput, "build the whole message before writing any of it, or close what was written to"},
    {kLeakedResource,
     "release it on every way out, cancellation included, and shield that clean-up"},
    {kLostWakeup, "when a waiter that was woken is cancelled, wake the next one"},
    {kSwallowedCancel, "raise the cancellation again once the clean-up is done"},
    {kNotRestartable, "change state only after the last await, or undo the change on cancellation"},
    {kAbandonedTask, "cancel the losing task and await it, return it, or give it to a supervisor"},
    {kConcurrentReuse,
     "cancel the old task and await it before its resource is used, closed or reset"},
    {kCancelAfterCommit,
     "do not await after the commit, or return its result in spite of the cancel"},
    {kCancelledCleanup, "shield the clean-up from the cancellation, with a timeout of its own"},
    {kPublishAfterAck, "decide and publish under the lock that the acknowledgment takes"},
    {kBrokenInvariant,
     "undo or finish on cancellation whatever this call changed before that await"},
};

}  // namespace

std::span<const Description> all() { return kAll; }

std::string_view remedy_for(std::string_view kind) {
  const auto* found = std::ranges::find(kAll, kind, &Description::name);
  return (found != std::end(kAll) ? *found : all().back()).remedy;
}

}  // namespace halfdone::kind
