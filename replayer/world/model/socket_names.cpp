// How sockets are named, and find one another.
#include <netinet/in.h>

#include <utility>

#include "recorder/probe/address.hpp"
#include "replayer/world/model/socket.hpp"

namespace halfdone::model {
namespace {

// Above those that the kernel chooses by default, so that none is one that a recording has.
constexpr std::uint16_t kFirstPort = 61000;

std::string name_of(std::string_view address) { return probe::address_name(address, false); }

// Both kinds of address have it at the same place.
std::string with_port(std::string address, std::uint16_t port) {
  port = htons(port);
  return address.replace(offsetof(sockaddr_in, sin_port), sizeof port,
                         probe::text_of(probe::bytes_of(port)));
}

std::string blank_address(int family) {
  std::string address(family == AF_INET    ? sizeof(sockaddr_in)
                      : family == AF_INET6 ? sizeof(sockaddr_in6)
                                           : sizeof(sa_family_t),
                      '\0');
  address.front() = static_cast<char>(family);
  return address;
}

// As the kernel gives it back.
std::string tidied(std::string_view address, int family) {
  const std::string name = name_of(address);
  const std::string_view file = probe::socket_file(name);
  return family != AF_UNIX ? std::string(address.substr(0, blank_address(family).size()))
         : file.empty()    ? std::string(address)
                           : blank_address(family).append(file) + '\0';
}

// As a socket of that family sees it.
std::string seen_by(int family, const std::string& address) {
  if (family != AF_INET6 || address.size() != sizeof(sockaddr_in)) {
    return address;
  }
  sockaddr_in plain{};
  address.copy(probe::bytes_of(plain).data(), sizeof plain);
  sockaddr_in6 mapped{.sin6_family = AF_INET6, .sin6_port = plain.sin_port};
  mapped.sin6_addr.s6_addr16[5] = UINT16_MAX;
  mapped.sin6_addr.s6_addr32[3] = plain.sin_addr.s_addr;
  return std::string(probe::text_of(probe::bytes_of(mapped)));
}

}  // namespace

void Socket::take_address(std::string address) {
  give_up_address();
  local_ = std::move(address);
  network_.bound.emplace(name_of(local_), this);
  network_.ever_bound.insert(name_of(local_));
}

void Socket::give_up_address() {
  auto [entry, end] = network_.bound.equal_range(name_of(local_));
  while (entry != end) {
    entry = entry->second == this ? network_.bound.erase(entry) : std::next(entry);
  }
}

void Socket::rename(std::string_view address) {
  if (!is_tcp() || address.size() != local_.size() || address == local_) {
    return;
  }
  if (state_ == State::fresh || state_ == State::listening) {
    take_address(std::string(address));
  }
  local_ = address;
  if (peer_ != nullptr) {
    peer_->remote_ = seen_by(peer_->family_, local_);
  }
}

long Socket::bind(std::string_view address) {
  std::string wanted = tidied(address, family_);
  const std::string name = name_of(wanted);
  if (name.empty() || wanted.front() != family_ || wanted.size() < blank_address(family_).size()) {
    return kLacking;
  }
  if (!local_.empty()) {
    return -EINVAL;
  }
  if (is_tcp() && name.ends_with(":0")) {
    wanted = with_port(wanted, kFirstPort + (network_.last_port++ % (UINT16_MAX - kFirstPort)));
  }
  const auto [first, end] = network_.bound.equal_range(name_of(wanted));
  // A path is taken for as long as its file is there, which is not the model's concern.
  if (probe::socket_file(name).empty() && std::any_of(first, end, [&](const auto& other) {
        return other.second->is_listening() || number_option(SOL_SOCKET, SO_REUSEADDR) == 0;
      })) {
    return number_option(SOL_SOCKET, SO_REUSEPORT) != 0 ? kLacking : -EADDRINUSE;
  }
  take_address(wanted);
  is_bound_ = true;
  if (peer_ != nullptr) {
    peer_->remote_ = local_;
  }
  return 0;
}

long Socket::listen() {
  if ((state_ != State::fresh && state_ != State::listening) || (local_.empty() && !is_tcp())) {
    return -EINVAL;
  }
  if (is_shut_early()) {
    return kLacking;
  }
  if (local_.empty()) {
    bind(blank_address(family_));
  }
  const auto [first, end] = network_.bound.equal_range(name_of(local_));
  if (is_tcp() && std::any_of(first, end, [&](const auto& other) {
        return other.second != this && other.second->is_listening();
      })) {
    return number_option(SOL_SOCKET, SO_REUSEPORT) != 0 ? kLacking : -EADDRINUSE;
  }
  state_ = State::listening;
  return 0;
}

void Socket::bind_for(std::string_view peer) {
  if (local_.empty() && is_tcp()) {
    local_ = with_port(std::string(peer),
                       kFirstPort + (network_.last_port++ % (UINT16_MAX - kFirstPort)));
  }
}

// Once connect has told of a failure, the socket can be used again.
void Socket::start_over() {
  if (Socket* peer = std::exchange(peer_, nullptr)) {
    peer->peer_ = nullptr;
  }
  state_ = State::fresh;
  reading_ended_ = writing_ended_ = peer_finished_ = false;
  inbox_ = Backlog(0);
  local_.resize(is_bound_ ? local_.size() : 0);
  wake(kAnyChange);
}

long Socket::connect_again() {
  if (state_ == State::connecting) {
    return -EALREADY;
  }
  if (!std::exchange(awaits_outcome_, false)) {
    return is_outside_ && state_ == State::broken ? kLacking : is_abandoned_ ? -EINVAL : -EISCONN;
  }
  if (!is_over()) {
    return 0;
  }
  const int error = std::exchange(error_, 0);
  if (is_outside_) {
    return error != 0 ? -error : kLacking;
  }
  start_over();
  return error != 0 ? -error : -ECONNABORTED;
}

long Socket::connect(std::string_view address) {
  const bool blocks = (status_flags & O_NONBLOCK) == 0;
  if (state_ != State::fresh && (is_tcp() || is_outside_)) {
    return connect_again();
  }
  const std::string name = name_of(address);
  if (name.empty() || address.front() != family_ || is_shut_early()) {
    return kLacking;
  }
  Socket* listener = nullptr;
  bool is_own = false;
  for (const std::string& binding : probe::bindings_for(name)) {
    is_own = is_own || network_.ever_bound.contains(binding);
    for (auto [one, end] = network_.bound.equal_range(binding); one != end; ++one) {
      const bool refuses =
          family_ == AF_INET && one->second->number_option(IPPROTO_IPV6, IPV6_V6ONLY) != 0;
      listener = one->second->is_listening() && !refuses ? one->second : listener;
    }
  }
  // A Unix socket looks for the listener before it looks at itself.
  if (state_ != State::fresh) {
    return listener == nullptr && is_own ? -ECONNREFUSED : is_listening() ? -EINVAL : -EISCONN;
  }
  remote_ = tidied(address, family_);
  bind_for(remote_);
  long result = is_tcp() && !blocks ? -EINPROGRESS : 0;
  if (listener != nullptr) {
    const auto accepted = std::make_shared<Socket>(network_, listener->family_, 0);
    accepted->options_ = listener->options_;
    accepted->local_ = is_tcp() ? seen_by(listener->family_, remote_) : listener->local_;
    accepted->remote_ = seen_by(listener->family_, local_address());
    join(*accepted);
    listener->waiting_.push_back(accepted);
    listener->wake(kReadable);
  } else if (!is_own) {
    is_outside_ = true;
    state_ = State::connecting;
    result = network_.outside.connect(*this, name);
  } else if (result == -EINPROGRESS) {
    fail(ECONNREFUSED);
  } else {
    if (is_tcp()) {
      start_over();
    }
    return -ECONNREFUSED;
  }
  awaits_outcome_ = result == -EINPROGRESS;
  return result;
}

std::shared_ptr<Socket> Socket::accept(long& error) {
  if (waiting_.empty()) {
    error = is_listening() ? -EAGAIN : -EINVAL;
    return nullptr;
  }
  std::shared_ptr<Socket> accepted = std::move(waiting_.front());
  waiting_.pop_front();
  return accepted;
}

std::string Socket::local_address() const {
  return local_.empty() ? blank_address(family_) : local_;
}

std::string Socket::peer_address() const {
  return remote_.empty() ? blank_address(family_) : remote_;
}

bool Socket::has_peer() const { return !is_over(); }

}  // namespace halfdone::model
