#include "replayer/analysis/kinds.hpp"

#include <algorithm>

namespace halfdone::kind {
namespace {

constexpr Description kAll[] = {
    {kStaleReply, "The reply to a cancelled request was taken for the reply to a later one.",
     "close the connection when a read is cancelled, or finish the read first"},
    {kLostInput, "Something was taken from its source, and dropped when the call was cancelled.",
     "keep what was taken where the next call finds it, put it back, or close its source"},
    {kTornOutput, "Only part of a message or file was written.",
     "build the whole message before writing any of it, or close what was written to"},
    {kLeakedResource, "Something was taken or started, and never given back or stopped.",
     "release it on every way out, cancellation included, and shield that clean-up"},
    {kLostWakeup, "A wake-up went to a task that was being cancelled, and no other waiter got it.",
     "when a waiter that was woken is cancelled, wake the next one"},
    {kSwallowedCancel, "The cancellation was caught, and the work went on as if it had not come.",
     "raise the cancellation again once the clean-up is done"},
    {kNotRestartable,
     "A cancelled call left state behind that made the same call go wrong afterwards.",
     "change state only after the last await, or undo the change on cancellation"},
    {kAbandonedTask, "The wait for a task ended, and the task ran on with no owner.",
     "cancel the losing task and await it, return it, or give it to a supervisor"},
    {kConcurrentReuse,
     "A task that nobody waited for any more was still using what later work used.",
     "cancel the old task and await it before its resource is used, closed or reset"},
    {kCancelAfterCommit, "The work took effect, but its caller was told that it was cancelled.",
     "do not await after the commit, or return its result in spite of the cancel"},
    {kCancelledCleanup, "The clean-up after a cancellation was itself cut off.",
     "shield the clean-up from the cancellation, with a timeout of its own"},
    {kPublishAfterAck, "A job published after its cancellation had been acknowledged.",
     "decide and publish under the lock that the acknowledgment takes"},
    {kBrokenInvariant,
     "The program went wrong after a cancellation, and no single leak explains it.",
     "undo or finish on cancellation whatever this call changed before that await"},
};

}  // namespace

std::span<const Description> all() { return kAll; }

const Description& describe(std::string_view kind) {
  const auto* found = std::ranges::find(kAll, kind, &Description::name);
  return found != std::end(kAll) ? *found : all().back();
}

}  // namespace halfdone::kind
