#include "replayer/world/divergence.hpp"

#include <sys/syscall.h>

#include <algorithm>

#include "recorder/probe/resources.hpp"

namespace halfdone::world {
namespace {

constexpr std::size_t kContext = 24;
constexpr std::size_t kShown = 72;

std::string resource_name(ResourceId id) {
  const probe::Resource* resource = probe::resources::by_id(id);
  if (resource == nullptr) {
    return "a descriptor that is not open here";
  }
  return resource->label.empty() ? "descriptor " + std::to_string(resource->descriptor)
                                 : resource->label;
}

std::string call_name(unsigned number) {
  switch (number) {
#define HALFDONE_NAME(name) \
  case SYS_##name:          \
    return #name;
    HALFDONE_NAME(accept4)
    HALFDONE_NAME(bind)
    HALFDONE_NAME(epoll_create1)
    HALFDONE_NAME(epoll_ctl)
    HALFDONE_NAME(eventfd2)
    HALFDONE_NAME(fcntl)
    HALFDONE_NAME(flock)
    HALFDONE_NAME(getpeername)
    HALFDONE_NAME(getsockname)
    HALFDONE_NAME(getsockopt)
    HALFDONE_NAME(ioctl)
    HALFDONE_NAME(kill)
    HALFDONE_NAME(listen)
    HALFDONE_NAME(pipe2)
    HALFDONE_NAME(setsockopt)
    HALFDONE_NAME(shutdown)
    HALFDONE_NAME(socket)
    HALFDONE_NAME(socketpair)
    default:
      return "system call " + std::to_string(number);
  }
}

// The terminal's escaping is left to halfdone, which prints this.
std::string excerpt(std::string_view bytes, std::size_t from) {
  from = std::min(from, bytes.size());
  std::string text = from > 0 ? "...\"" : "\"";
  for (const char byte : bytes.substr(from, kShown)) {
    text += byte == '\n' ? std::string("\\n") : std::string(1, byte);
  }
  return text + (from + kShown < bytes.size() ? "\"..." : "\"");
}

std::string describe(const Event& event, std::size_t from) {
  switch (event.kind) {
    case EventKind::connect:
      return "connects to " + std::string(event.data);
    case EventKind::send:
      return "sends " + excerpt(event.data, from) + " to " + resource_name(event.subject);
    case EventKind::receive:
      return "reads " + (event.value > 0 ? std::to_string(event.value) + " bytes " : "") + "from " +
             resource_name(event.subject);
    case EventKind::poll:
      return "waits for I/O";
    case EventKind::wait:
      return "sleeps, or waits for a lock";
    case EventKind::spawn:
      return "starts a process";
    case EventKind::reap:
      return "waits for a child process";
    case EventKind::exec:
      return "executes " + std::string(event.data);
    case EventKind::exit:
      return "exits with status " + std::to_string(event.detail);
    case EventKind::inject:
      return "has a task cancelled";
    case EventKind::threadEnd:
      return "ends a thread";
    default:
      return "calls " + call_name(event.call) +
             (event.subject != 0 ? " on " + resource_name(event.subject) : "");
  }
}

}  // namespace

std::string describe_divergence(const Event& recorded, const Event& replayed) {
  const std::size_t same =
      std::ranges::mismatch(recorded.data, replayed.data).in1 - recorded.data.begin();
  const std::size_t from = same - std::min(same, kContext);
  return "\n  recorded  " + describe(recorded, from) + "\n  now       " + describe(replayed, from);
}

}  // namespace halfdone::world
