// What a connection carries, and how it ends: after net/ipv4/tcp.c and net/unix/af_unix.c.
#include "replayer/world/model/socket.hpp"

#include <utility>

namespace halfdone::model {

Socket::Socket(Network& network, int family, int flags)
    : File(kSort, O_RDWR | (flags & O_NONBLOCK)), network_(network), family_(family) {}

Socket::~Socket() {
  give_up_address();
  for (const auto& unaccepted : waiting_) {
    unaccepted->inbox_.put("?");  // so that it is reset
  }
  if (is_outside_) {
    network_.outside.close(*this);
  }
  if (peer_ == nullptr) {
    return;
  }
  peer_->peer_ = nullptr;
  if (!is_tcp()) {
    peer_->error_ = inbox_.size() > 0 ? ECONNRESET : 0;
    peer_->writing_ended_ = true;
    peer_->receive_end();
  } else if (inbox_.size() > 0 || resets_on_close()) {
    peer_->reset();
  } else if (!writing_ended_) {
    peer_->receive_end();
  }
}

void Socket::join(Socket& other) {
  peer_ = &other;
  other.peer_ = this;
  size_buffers();
  other.size_buffers();
  other.establish();
  establish();
}

// Also before it has begun, as with the kernel's TCP_CLOSE.
bool Socket::is_over() const {
  return state_ != State::connected || (is_tcp() && writing_ended_ && peer_finished_);
}

bool Socket::has_room() const { return peer_ == nullptr || peer_->inbox_.room() > 0; }

std::uint32_t Socket::events() const {
  if (state_ == State::listening || state_ == State::connecting) {
    return waiting_.empty() ? 0 : kReadable;
  }
  const bool hung_up = state_ != State::connected || (reading_ended_ && writing_ended_);
  const std::uint32_t writable = is_tcp() ? kWritable : kWritable | POLLWRBAND;
  return (hung_up ? POLLHUP : 0) | (error_ != 0 ? POLLERR : 0) |
         (reading_ended_ ? kReadable | POLLRDHUP : 0) | (inbox_.size() > 0 ? kReadable : 0) |
         (has_room() || (is_tcp() && writing_ended_) ? writable : 0);
}

long Socket::read(Buffers buffers, int flags) {
  if (state_ == State::fresh || state_ == State::listening) {
    return !is_tcp() ? -EINVAL : reading_ended_ ? 0 : -ENOTCONN;
  }
  if (inbox_.size() > 0) {
    const bool was_full = inbox_.room() == 0;
    const long taken = inbox_.take(buffers, (flags & MSG_PEEK) != 0);
    // A Unix socket wakes its writer for each message that is used up.
    if (peer_ != nullptr && taken > 0 && (flags & MSG_PEEK) == 0 && (was_full || !is_tcp())) {
      peer_->wake(kWritable);
    }
    return taken;
  }
  if (error_ != 0 && !(is_tcp() && peer_finished_)) {
    return -std::exchange(error_, 0);
  }
  return reading_ended_ ? 0 : -EAGAIN;
}

long Socket::write(Buffers buffers) {
  if (state_ == State::fresh || state_ == State::listening || state_ == State::connecting) {
    return state_ == State::connecting ? -EAGAIN : is_tcp() ? -EPIPE : -ENOTCONN;
  }
  if (writing_ended_) {
    return is_tcp() && error_ != 0 ? -std::exchange(error_, 0) : -EPIPE;
  }
  const std::size_t size = probe::total_size(buffers);
  if (size == 0) {
    return 0;
  }
  if (is_outside_) {
    network_.outside.send(*this, buffers);
  } else if (peer_ == nullptr || (peer_->writing_ended_ && peer_->reading_ended_)) {
    // The kernel takes the bytes, and the other end answers them with a reset.
    if (Socket* peer = std::exchange(peer_, nullptr)) {
      peer->peer_ = nullptr;
      peer->reset();
    }
    reset();
  } else if (has_room()) {
    const std::size_t count = std::min(size, peer_->inbox_.room());
    peer_->inbox_.put(buffers, count);
    peer_->wake(kReadable);
    return static_cast<long>(count);
  } else {
    return -EAGAIN;
  }
  return static_cast<long>(size);
}

long Socket::shut_down(int how) {
  if (how < SHUT_RD || how > SHUT_RDWR || state_ == State::listening ||
      state_ == State::connecting) {
    return how < SHUT_RD || how > SHUT_RDWR ? -EINVAL : kLacking;
  }
  const bool was_over = is_over();
  is_abandoned_ = is_abandoned_ || (awaits_outcome_ && was_over);
  awaits_outcome_ = false;
  const bool ends_writing = how != SHUT_RD && !std::exchange(writing_ended_, true);
  reading_ended_ = reading_ended_ || how != SHUT_WR;
  wake(kAnyChange);
  if (is_outside_) {
    network_.outside.shut_down(*this);
  } else if (peer_ != nullptr && !is_tcp()) {
    peer_->writing_ended_ = peer_->writing_ended_ || how != SHUT_WR;
    how != SHUT_RD ? peer_->receive_end() : peer_->wake(kAnyChange);
  } else if (peer_ != nullptr && ends_writing) {
    peer_->receive_end();
  }
  return is_tcp() && was_over ? -ENOTCONN : 0;
}

void Socket::establish() {
  if (state_ == State::fresh || state_ == State::connecting) {
    state_ = State::connected;
    wake(kAnyChange);
  }
}

void Socket::receive(std::string_view bytes) {
  inbox_.put(bytes);
  wake(kReadable);
}

void Socket::receive_end() {
  reading_ended_ = peer_finished_ = true;
  wake(kAnyChange);
}

void Socket::reset() {
  if (!(writing_ended_ && peer_finished_)) {
    fail(peer_finished_ ? EPIPE : ECONNRESET);
  }
}

void Socket::fail(int error) {
  state_ = State::broken;
  error_ = error;
  reading_ended_ = writing_ended_ = true;
  wake(kAnyChange);
}

}  // namespace halfdone::model
