// The far end of a connection, which a test works by hand.
#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>

class Peer {
 public:
  Peer() {
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends_.data()) != 0) {
      throw std::system_error(errno, std::generic_category(), "socketpair");
    }
  }
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer() { close(ends_[1]); }

  // The end for the code under test, which closes it.
  int near_end() const { return ends_[0]; }

  // Sends a few more bytes of `frame`, which repeats for ever.
  void trickle(std::string_view frame) {
    std::string_view piece = frame.substr(sent_ % frame.size(), 3);
    for (ssize_t count = 0;
         !piece.empty() && (count = write(ends_[1], piece.data(), piece.size())) > 0;) {
      piece.remove_prefix(count);
      sent_ += count;
    }
  }

  // All that has arrived since this was last asked.
  std::string received() {
    std::string text;
    std::array<char, 64> buffer{};
    for (ssize_t count = 0; (count = read(ends_[1], buffer.data(), buffer.size())) > 0;) {
      text.append(buffer.data(), count);
    }
    return text;
  }

 private:
  std::array<int, 2> ends_{};
  std::size_t sent_ = 0;
};
