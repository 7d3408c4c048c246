// The far end of a connection, which a test works by hand.
#pragma once

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

class Peer {
 public:
  Peer() {
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends_.data()) != 0 ||
        fcntl(ends_[0], F_SETFL, O_NONBLOCK) != 0) {
      throw std::system_error(errno, std::generic_category(), "socketpair");
    }
  }
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer() { close(ends_[1]); }

  // The end for the code under test, which closes it. Only this one never blocks.
  int near_end() const { return ends_[0]; }

  // Sends a few more bytes of `frame`, which repeats for ever.
  void trickle(std::string_view frame) {
    std::string_view piece = frame.substr(sent_ % frame.size(), 3);
    sent_ += piece.size();
    while (!piece.empty()) {
      piece.remove_prefix(checked(write(ends_[1], piece.data(), piece.size())));
    }
  }

  // Reads until what it has ends with `end`.
  std::string receive_up_to(std::string_view end) {
    std::string text;
    std::array<char, 64> buffer{};
    while (!text.ends_with(end)) {
      text.append(buffer.data(), checked(read(ends_[1], buffer.data(), buffer.size())));
    }
    return text;
  }

 private:
  static std::size_t checked(ssize_t count) {
    if (count <= 0) {
      throw std::runtime_error("the peer lost its connection");
    }
    return count;
  }

  std::array<int, 2> ends_{};
  std::size_t sent_ = 0;
};
