#pragma once

#include <sched.h>

#include <csignal>
#include <deque>
#include <string>
#include <utility>

#include "replayer/world/model/model.hpp"

namespace halfdone::model {

// The kernel or the model.
class Side {
 public:
  virtual ~Side() = default;

  template <typename... Args>
  long operator()(long number, Args... args) {
    return run(Syscall::of(number, args...));
  }
  // Whether SIGPIPE was raised since this was last asked.
  virtual bool take_broken_pipe() = 0;

  std::string address(long number, int descriptor);

 private:
  virtual long run(const Syscall& call) = 0;
};

// While it lives, the thread stays on one CPU and SIGPIPE is blocked.
class Kernel final : public Side {
 public:
  Kernel();
  ~Kernel() override;
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  bool take_broken_pipe() override;
  // Returns once the packets sent so far, and the answers to them, have been delivered.
  void settle();
  void await(int descriptor, short events);

 private:
  long run(const Syscall& call) override { return call.run(); }

  cpu_set_t cpus_{};
  sigset_t blocked_{};
  int echo_;
};

// A model with no outside peers.
class Simulated final : public Side, Host, Outside {
 public:
  bool take_broken_pipe() override { return std::exchange(broken_pipe_, false); }

  std::deque<int> numbers;  // for its next descriptors
  bool has_lacked = false;
  Model model{*this, *this};

 private:
  long run(const Syscall& call) override { return model.run(call); }

  int new_descriptor() override;
  void lacks(const std::string& /*what*/) override { has_lacked = true; }
  void raise_broken_pipe() override { broken_pipe_ = true; }
  void before_hang() override {}
  Nanoseconds let_peers_act(Nanoseconds /*now*/) override { return probe::kNever; }

  long connect(Socket& /*socket*/, const std::string& /*peer*/) override { return -ENETUNREACH; }
  void send(Socket& /*socket*/, Buffers /*buffers*/) override {}
  void shut_down(Socket& /*socket*/) override {}
  void close(Socket& /*socket*/) override {}
  [[nodiscard]] bool may_speak(const Socket& /*socket*/) const override { return false; }

  bool broken_pipe_ = false;
  int spare_number_ = 1000;
};

// With port 0.
std::string loopback(int family);

}  // namespace halfdone::model
