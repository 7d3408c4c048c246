#include "replayer/world/holds.hpp"

#include <climits>

#include "recorder/probe/simulation.hpp"

namespace halfdone::world {

using namespace probe;  // NOLINT(google-build-using-namespace)

void rearm(const Readiness& unseen, const Poll& poll) {
  const probe::Resource* resource = resources::by_id(unseen.resource);
  const std::size_t place = unseen.events >> kWatchShift;
  if (poll.poller == nullptr || resource == nullptr || place >= resource->watches.size()) {
    return;
  }
  const Watch& watch = resource->watches[place];
  if ((watch.events & (EPOLLET | EPOLLONESHOT)) != 0) {
    epoll_event event = kernel_event(*resource, place, watch.events);
    on_channels(SYS_epoll_ctl, poll.poller->descriptor, EPOLL_CTL_MOD, watch.descriptor, &event);
  }
}

void Holds::hold(probe::Resource& resource, std::uint32_t events) {
  // The end of a stream must not be seen before the bytes that precede it.
  constexpr std::uint32_t kInput = POLLIN | POLLRDHUP | POLLHUP | POLLERR;
  resource.held |= (events & POLLOUT) | ((events & kInput) != 0 ? kInput : 0);
  held_.push_back(resource.id);
}

void Holds::release() {
  for (const ResourceId id : held_) {
    if (probe::Resource* resource = resources::by_id(id)) {
      resource->held = 0;
    }
  }
  held_.clear();
}

long Holds::filter(const Poll& poll, long count) {
  long kept = 0;
  for (Readiness answer : poll.ready.first(std::max(count, 0L))) {
    const probe::Resource* resource = resources::by_id(answer.resource);
    if (resource != nullptr && (answer.events & resource->held) != 0) {
      rearm(answer, poll);
      answer.events &= ~resource->held;
    }
    if ((answer.events & USHRT_MAX) != 0) {
      poll.ready[kept++] = answer;
    }
  }
  return count < 0 ? count : kept;
}

bool Holds::blocks(const Transfer& transfer) {
  return (transfer.resource->held & (transfer.sending() ? POLLOUT : POLLIN)) != 0;
}

}  // namespace halfdone::world
