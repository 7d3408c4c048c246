#pragma once

#include <sys/socket.h>

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "replayer/world/model/file.hpp"

namespace halfdone::model {

class Socket;

// The peers that are not in the process.
class Outside {
 public:
  virtual ~Outside() = default;

  // Returns what the call does. From then on the socket is told what the peer does.
  virtual long connect(Socket& socket, const std::string& peer) = 0;
  virtual void send(Socket& socket, Buffers buffers) = 0;
  virtual void shut_down(Socket& socket) = 0;
  virtual void close(Socket& socket) = 0;
  // Whether the peer might be about to say something that is not known.
  [[nodiscard]] virtual bool may_speak(const Socket& socket) const = 0;
};

// What the sockets of one process share.
struct Network {
  Outside& outside;
  std::multimap<std::string, Socket*> bound{};  // by address_name
  std::set<std::string> ever_bound{};
  std::uint16_t last_port = 0;
};

// A TCP or Unix stream socket on loopback, where nothing is delayed or lost.
class Socket final : public File {
 public:
  static constexpr Sort kSort = Sort::socket;

  Socket(Network& network, int family, int flags);
  ~Socket() override;
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  [[nodiscard]] std::uint32_t events() const override;
  long read(Buffers buffers, int flags) override;
  long write(Buffers buffers) override;
  Backlog* incoming() override { return &inbox_; }
  Backlog* outgoing() override { return peer_ != nullptr ? &peer_->inbox_ : nullptr; }
  File* other_end() override { return peer_; }
  [[nodiscard]] bool is_unsure() const override {
    return foreign || (is_outside_ && network_.outside.may_speak(*this));
  }
  long shut_down(int how);
  void join(Socket& other);

  // socket_names.cpp
  long bind(std::string_view address);
  long listen();
  long connect(std::string_view address);
  // Null, with the cause in `error`, if no connection waits.
  std::shared_ptr<Socket> accept(long& error);
  [[nodiscard]] std::string local_address() const;
  [[nodiscard]] std::string peer_address() const;
  [[nodiscard]] bool has_peer() const;
  // The kernel chose another port than the model.
  void rename(std::string_view address);

  // socket_options.cpp
  long set_option(int level, int name, std::string_view value);
  std::optional<std::string> option(int level, int name);

  // What the other end does.
  void establish();
  void receive(std::string_view bytes);
  void receive_end();
  void fail(int error);

  [[nodiscard]] bool is_outside() const { return is_outside_; }
  [[nodiscard]] bool is_connecting() const { return state_ == State::connecting; }
  [[nodiscard]] bool is_listening() const { return state_ == State::listening; }

 private:
  enum class State : std::uint8_t { fresh, listening, connecting, connected, broken };

  [[nodiscard]] bool is_tcp() const { return family_ != AF_UNIX; }
  [[nodiscard]] bool has_room() const;
  [[nodiscard]] int number_option(int level, int name) const;
  [[nodiscard]] int buffer_size(int name) const;
  [[nodiscard]] bool resets_on_close() const;
  void size_buffers();
  void take_address(std::string address);
  void give_up_address();
  void bind_for(std::string_view peer);
  void reset();
  [[nodiscard]] bool is_over() const;
  [[nodiscard]] bool is_shut_early() const {
    return state_ == State::fresh && (reading_ended_ || writing_ended_);
  }
  long connect_again();
  void start_over();

  Network& network_;
  int family_;
  State state_ = State::fresh;
  Socket* peer_ = nullptr;
  bool is_outside_ = false;
  bool is_bound_ = false;        // by bind, not by connect
  bool awaits_outcome_ = false;  // connect said EINPROGRESS, and has not been asked again
  bool is_abandoned_ = false;    // shut down with a failed connect still untold
  bool reading_ended_ = false;
  bool writing_ended_ = false;
  bool peer_finished_ = false;  // TCP: its FIN has come
  int error_ = 0;
  Backlog inbox_{0};
  std::string local_;
  std::string remote_;
  std::deque<std::shared_ptr<Socket>> waiting_;  // to be accepted
  std::map<std::pair<int, int>, std::string> options_;
};

}  // namespace halfdone::model
