// Socket options. Nearly all of them change nothing on loopback, and are only kept.
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <utility>

#include "replayer/world/model/socket.hpp"

namespace halfdone::model {
namespace {

using Option = std::pair<int, int>;

// These decide when bytes are seen, or add to them.
constexpr Option kUnmodelled[] = {{SOL_SOCKET, SO_RCVLOWAT},
                                  {SOL_SOCKET, SO_PASSCRED},
                                  {SOL_SOCKET, SO_PEEK_OFF},
                                  {IPPROTO_TCP, TCP_CORK},
                                  {IPPROTO_TCP, TCP_DEFER_ACCEPT}};

constexpr Option kOffAtFirst[] = {{SOL_SOCKET, SO_REUSEADDR},  {SOL_SOCKET, SO_REUSEPORT},
                                  {SOL_SOCKET, SO_KEEPALIVE},  {SOL_SOCKET, SO_OOBINLINE},
                                  {IPPROTO_IPV6, IPV6_V6ONLY}, {IPPROTO_TCP, TCP_NODELAY}};

template <typename Value>
std::string as_bytes(Value value) {
  return std::string(probe::text_of(probe::bytes_of(value)));
}

}  // namespace

int Socket::number_option(int level, int name) const {
  int value = 0;
  if (const auto found = options_.find({level, name}); found != options_.end()) {
    found->second.copy(probe::bytes_of(value).data(), sizeof value);
  }
  return value;
}

bool Socket::resets_on_close() const {
  const auto found = options_.find({SOL_SOCKET, SO_LINGER});
  return found != options_.end() && number_option(SOL_SOCKET, SO_LINGER) != 0 &&
         found->second.ends_with(as_bytes(0));
}

// The kernel's defaults and bounds.
int Socket::buffer_size(int name) const {
  constexpr int kUsual = 212992;
  const bool sends = name == SO_SNDBUF;
  if (options_.contains({SOL_SOCKET, name})) {
    return std::clamp(number_option(SOL_SOCKET, name), sends ? 2304 : 1152, kUsual) * 2;
  }
  return !is_tcp() ? kUsual : sends ? 2626560 : 131072;
}

void Socket::size_buffers() {
  if (peer_ != nullptr) {
    const bool was_full = !has_room();
    peer_->inbox_.capacity =
        buffer_size(SO_SNDBUF) + (is_tcp() ? peer_->buffer_size(SO_RCVBUF) : 0);
    wake(was_full ? kWritable : 0);
  }
}

long Socket::set_option(int level, int name, std::string_view value) {
  if (level != SOL_SOCKET && !is_tcp()) {
    return -EOPNOTSUPP;
  }
  if (std::ranges::count(kUnmodelled, Option(level, name)) > 0) {
    return kLacking;
  }
  options_[{level, name}] = value;
  if (level == SOL_SOCKET && name == SO_SNDBUF) {
    size_buffers();
  } else if (level == SOL_SOCKET && name == SO_RCVBUF && peer_ != nullptr) {
    peer_->size_buffers();
  }
  return 0;
}

std::optional<std::string> Socket::option(int level, int name) {
  const auto kept = options_.find({level, name});
  switch (level == SOL_SOCKET ? name : 0) {
    case SO_ERROR:
      return as_bytes(std::exchange(error_, 0));
    case SO_TYPE:
      return as_bytes<int>(SOCK_STREAM);
    case SO_DOMAIN:
      return as_bytes(family_);
    case SO_PROTOCOL:
      return as_bytes<int>(is_tcp() ? IPPROTO_TCP : 0);
    case SO_ACCEPTCONN:
      return as_bytes<int>(is_listening() ? 1 : 0);
    case SO_SNDBUF:
    case SO_RCVBUF:
      return as_bytes(buffer_size(name));
    case SO_RCVTIMEO:
    case SO_SNDTIMEO:
      return kept != options_.end() ? kept->second : as_bytes(timeval{});
    case SO_LINGER:
      return kept != options_.end() ? kept->second : as_bytes(linger{});
    default:
      break;
  }
  if (std::ranges::count(kOffAtFirst, Option(level, name)) > 0) {
    return as_bytes<int>(number_option(level, name) != 0 ? 1 : 0);
  }
  return kept != options_.end() ? std::optional(kept->second) : std::nullopt;
}

}  // namespace halfdone::model
