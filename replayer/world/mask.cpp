#include "replayer/world/mask.hpp"

#include <climits>

#include "recorder/probe/simulation.hpp"

namespace halfdone::world {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

// Registering again also reports again what is ready, to an edge-triggered loop.
void register_again(const probe::Resource& resource) {
  for (std::size_t place = 0; place < resource.watches.size(); ++place) {
    const Watch& watch = resource.watches[place];
    if (const probe::Resource* poller =
            watch.poller != 0 ? resources::by_id(watch.poller) : nullptr) {
      epoll_event event = kernel_event(resource, place, watch.events);
      on_channels(SYS_epoll_ctl, poller->descriptor, EPOLL_CTL_MOD, watch.descriptor, &event);
    }
  }
}

}  // namespace

void mask(probe::Resource& resource, bool outgoing) {
  // The end of a stream must not be seen before the bytes that precede it.
  resource.masked = outgoing ? POLLOUT : POLLIN | POLLRDHUP | POLLHUP | POLLERR;
  register_again(resource);
}

void unmask(ResourceId id) {
  if (probe::Resource* resource = resources::by_id(id)) {
    resource->masked = 0;
    register_again(*resource);
  }
  for (probe::Thread* thread : threads::all()) {
    if (thread->state == ThreadState::waiting && thread->wait->target == WaitTarget::resources) {
      thread->state = ThreadState::runnable;
    }
  }
}

bool is_masked(const Transfer& transfer) {
  return (transfer.resource->masked & (transfer.sending() ? POLLOUT : POLLIN)) != 0;
}

std::vector<pollfd> without_masked(std::span<const pollfd> descriptors) {
  std::vector<pollfd> left(descriptors.begin(), descriptors.end());
  for (pollfd& entry : left) {
    if (const probe::Resource* resource = resources::find(entry.fd);
        resource != nullptr && resource->masked != 0) {
      entry.events = static_cast<short>(entry.events & ~resource->masked);
      entry.fd = entry.events != 0 ? entry.fd : -1;
    }
  }
  return left;
}

long drop_masked(const Poll& poll, long count, ResourceId unended) {
  long kept = 0;
  for (Readiness answer : poll.ready.first(std::max(count, 0L))) {
    const probe::Resource* resource = resources::by_id(answer.resource);
    answer.events &= resource != nullptr ? ~resource->masked : ~0U;
    if (answer.resource == unended && (answer.events & POLLIN) != 0) {
      answer.events &= ~(POLLRDHUP | POLLHUP);
    }
    if ((answer.events & USHRT_MAX) != 0) {
      poll.ready[kept++] = answer;
    }
  }
  return count < 0 ? count : kept;
}

}  // namespace halfdone::world
