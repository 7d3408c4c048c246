// epoll, poll and select. The log names resources, not descriptors or the program's own epoll data,
// which is often a pointer.
#include <sys/select.h>

#include <climits>
#include <unordered_map>

#include "recorder/probe/clock.hpp"
#include "recorder/probe/kernel_backend.hpp"
#include "recorder/probe/syscalls/families.hpp"

namespace halfdone::probe {
namespace {

constexpr std::size_t kMostDescriptors = std::size_t{1} << 20;

Nanoseconds from_milliseconds(int timeout) { return timeout < 0 ? -1 : timeout * kMillisecond; }

Nanoseconds from_timespec(const timespec* timeout) {
  return timeout == nullptr ? -1 : to_nanoseconds(*timeout);
}

long ask(const Poll& poll) {
  reset_idle_calls();
  if (poll.timeout != 0 && poll.turn) {
    injection_landing = false;
  }
  return recording != nullptr ? recording->poll(poll) : backend->poll(poll);
}

long on_epoll_create(const Syscall& call) {
  return open_channel(call, ResourceType::poller,
                      call.number == SYS_epoll_create1 && (call.args[0] & EPOLL_CLOEXEC) != 0);
}

long on_epoll_control(const Syscall& call) {
  Resource* poller = resources::find(call.integer(0));
  Resource* target = resources::find(call.integer(2));
  const int operation = call.integer(1);
  const auto* wanted = call.pointer<const epoll_event>(3);
  if (poller == nullptr || target == nullptr || (wanted == nullptr && operation != EPOLL_CTL_DEL)) {
    return poller == nullptr || target == nullptr ? -EBADF : -EFAULT;
  }
  auto& watches = target->watches;
  auto watch = std::ranges::find_if(watches, [&](const Watch& other) {
    return other.poller == poller->id && other.descriptor == call.integer(2);
  });
  if (watch == watches.end()) {
    watch = std::ranges::find(watches, 0U, &Watch::poller);
  }
  const std::size_t place = watch - watches.begin();
  const Watch made = operation == EPOLL_CTL_DEL
                         ? Watch{}
                         : Watch{poller->id, call.integer(2), wanted->events, wanted->data.u64};
  epoll_event event = kernel_event(*target, place, made.events);
  const Pin pin(target);
  const long result =
      control(Syscall::of(call.number, call.args[0], operation, call.args[2], &event), *poller,
              (std::int64_t{operation} << 32) | target->id);
  if (!failed(result)) {
    watches.resize(std::max(watches.size(), place + 1));
    watches[place] = made;
    // Standard output that the program multiplexes is a channel like any other.
    if (target->type == ResourceType::output) {
      target->type = ResourceType::pipe;
    }
  }
  return result;
}

long wait_for_events(const Syscall& call, Nanoseconds timeout, const SignalSet* mask) {
  Resource* poller = resources::find(call.integer(0));
  if (poller == nullptr || call.integer(2) <= 0) {
    return poller == nullptr ? -EBADF : -EINVAL;
  }
  const MaskScope masked(mask);
  auto* ready = call.pointer<Readiness>(1);
  const long count = ask({poller, {}, timeout, {ready, static_cast<std::size_t>(call.integer(2))}});
  // Each answer grows in place, so go from the last to the first.
  auto* events = call.pointer<epoll_event>(1);
  long kept = count;
  for (long index = count - 1; index >= 0; --index) {
    Readiness answer{};
    std::memcpy(&answer, ready + index, sizeof answer);
    const Resource* resource = resources::by_id(answer.resource);
    const std::size_t place = answer.events >> kWatchShift;
    if (resource == nullptr || place >= resource->watches.size()) {
      // Closed here, but still open in another process.
      std::memmove(events + index, events + index + 1, (--kept - index) * sizeof(epoll_event));
      continue;
    }
    const epoll_event event{answer.events & USHRT_MAX, {.u64 = resource->watches[place].data}};
    std::memcpy(events + index, &event, sizeof event);
  }
  return kept;
}

long on_epoll_wait_precisely(const Syscall& call) {
  return wait_for_events(call, from_timespec(call.pointer<timespec>(3)),
                         call.pointer<SignalSet>(4));
}

long poll_descriptors(std::span<pollfd> entries, Nanoseconds timeout) {
  std::vector<pollfd> channels;
  std::vector<ResourceId> ids;
  for (pollfd& entry : entries) {
    const Resource* resource = resources::find(entry.fd);
    const bool asked = resource != nullptr && resource->type != ResourceType::file;
    entry.revents = static_cast<short>(entry.fd < 0 || asked ? 0
                                       : resource == nullptr ? POLLNVAL
                                                             : entry.events & (POLLIN | POLLOUT));
    timeout = entry.revents != 0 ? 0 : timeout;
    ids.push_back(asked ? resource->id : 0);
    if (asked) {
      channels.push_back(entry);
    }
  }
  std::vector<Readiness> ready(channels.size());
  const long count = ask({nullptr, channels, timeout, ready});
  if (failed(count)) {
    return count;
  }
  std::unordered_map<ResourceId, std::uint32_t> answers;
  for (const Readiness& answer : std::span(ready).first(count)) {
    answers[answer.resource] |= answer.events;
  }
  for (std::size_t index = 0; index < entries.size(); ++index) {
    if (const auto found = answers.find(ids[index]); found != answers.end()) {
      entries[index].revents =
          static_cast<short>(found->second & (entries[index].events | POLLERR | POLLHUP));
    }
  }
  return std::ranges::count_if(entries, [](const pollfd& entry) { return entry.revents != 0; });
}

long on_poll(const Syscall& call) {
  const bool precise = call.number == SYS_ppoll;
  if (call.size(1) > kMostDescriptors) {
    return -EINVAL;
  }
  const MaskScope masked(precise ? call.pointer<SignalSet>(3) : nullptr);
  return poll_descriptors(
      {call.pointer<pollfd>(0), call.size(1)},
      precise ? from_timespec(call.pointer<timespec>(2)) : from_milliseconds(call.integer(2)));
}

long select_descriptors(const Syscall& call, Nanoseconds timeout) {
  struct Set {
    std::uint64_t* bits;
    short asks;
    short takes;
  };
  const Set sets[] = {{call.pointer<std::uint64_t>(1), POLLIN, POLLIN | POLLHUP | POLLERR},
                      {call.pointer<std::uint64_t>(2), POLLOUT, POLLOUT | POLLERR},
                      {call.pointer<std::uint64_t>(3), POLLPRI, POLLPRI}};
  const auto bit = [](int descriptor) { return std::uint64_t{1} << (descriptor % 64); };
  if (static_cast<std::size_t>(call.integer(0)) > kMostDescriptors) {
    return -EINVAL;
  }
  std::vector<pollfd> entries;
  for (int descriptor = 0; descriptor < call.integer(0); ++descriptor) {
    int events = 0;
    for (const Set& set : sets) {
      events |=
          set.bits != nullptr && (set.bits[descriptor / 64] & bit(descriptor)) != 0 ? set.asks : 0;
    }
    if (events != 0) {
      if (resources::find(descriptor) == nullptr) {
        return -EBADF;
      }
      entries.push_back({descriptor, static_cast<short>(events), 0});
    }
  }
  if (const long result = poll_descriptors(entries, timeout); failed(result)) {
    return result;
  }
  long count = 0;
  for (const pollfd& entry : entries) {
    for (const Set& set : sets) {
      if ((entry.events & set.asks) != 0 && (entry.revents & set.takes) != 0) {
        ++count;
      } else if (set.bits != nullptr) {
        set.bits[entry.fd / 64] &= ~bit(entry.fd);
      }
    }
  }
  return count;
}

// Linux tells how much of the time-out is left, and callers loop on that.
long on_select(const Syscall& call) {
  const bool precise = call.number == SYS_pselect6;
  auto* limit = call.pointer<timespec>(4);
  const long unit = precise ? 1 : 1000;
  if (limit != nullptr && (limit->tv_sec < 0 || limit->tv_nsec < 0)) {
    return -EINVAL;
  }
  const auto* const* mask = precise ? call.pointer<const SignalSet* const>(5) : nullptr;
  const MaskScope masked(mask != nullptr ? *mask : nullptr);
  const Nanoseconds timeout =
      limit != nullptr ? to_nanoseconds({limit->tv_sec, limit->tv_nsec * unit}) : -1;
  const Nanoseconds start = timeout > 0 ? backend->read_clock(CLOCK_MONOTONIC) : 0;
  const long result = select_descriptors(call, timeout);
  if (timeout > 0) {
    *limit = to_timespec(std::max<Nanoseconds>(
        result == 0 ? 0 : start + timeout - backend->read_clock(CLOCK_MONOTONIC), 0));
    limit->tv_nsec /= unit;
  }
  return result;
}

}  // namespace

long on_epoll_wait(const Syscall& call) {
  return wait_for_events(call, from_milliseconds(call.integer(3)),
                         call.number == SYS_epoll_pwait ? call.pointer<SignalSet>(4) : nullptr);
}

void add_poll_calls(HandlerTable& table) {
  table.set({SYS_epoll_create, SYS_epoll_create1}, on_epoll_create);
  table.set({SYS_epoll_ctl}, on_epoll_control);
  table.set({SYS_epoll_wait, SYS_epoll_pwait}, on_epoll_wait);
  table.set({SYS_epoll_pwait2}, on_epoll_wait_precisely);
  table.set({SYS_poll, SYS_ppoll}, on_poll);
  table.set({SYS_select, SYS_pselect6}, on_select);
}

}  // namespace halfdone::probe
