#pragma once

#include <memory>
#include <unordered_map>

#include "recorder/probe/simulation.hpp"
#include "replayer/world/model/counters.hpp"
#include "replayer/world/model/socket.hpp"

namespace halfdone::model {

// What the model needs from whoever runs it.
class Host {
 public:
  virtual ~Host() = default;

  // Takes a number, so that nothing else gets it.
  virtual int new_descriptor() = 0;
  // The model cannot tell what the kernel would do. If this returns, the call fails with kLacking.
  virtual void lacks(const std::string& what) = 0;
  virtual void raise_broken_pipe() = 0;
  virtual void before_hang() = 0;
  // Lets outside peers do what is due by now, and returns when they next do something.
  virtual Nanoseconds let_peers_act(Nanoseconds now) = 0;
};

// Linux's stream sockets, pipes, eventfd, timerfd and epoll for one process, in plain memory, so
// that a fork has a copy of its own. Only ppoll and nanosleep wait, and they take no real time.
class Model final : public probe::Simulation {
 public:
  Model(Host& host, Outside& outside) : host_(host), network_{outside} {}

  // Else all of the model is inlined into each of the probe's flattened wrappers.
  [[gnu::noinline]] long run(const Syscall& call) override;
  [[gnu::noinline]] void close(int descriptor) override;
  [[gnu::noinline]] void duplicate(int from, int to) override { files_[to] = shared(from); }
  [[nodiscard]] Nanoseconds elapsed() const override { return now_; }
  void before_hang() override { host_.before_hang(); }

  // A foreign file if the model did not make it.
  File& at(int descriptor) { return *shared(descriptor); }
  void pass(Nanoseconds time);

  // A child may hold whatever is open when it starts, and keep that open.
  void child_started(long pid);
  void child_ended(long pid) { children_.erase(pid); }
  [[nodiscard]] bool has_children() const { return !children_.empty(); }

 private:
  const std::shared_ptr<File>& shared(int descriptor);
  long add(std::shared_ptr<File> file);
  long add_pair(const std::shared_ptr<File>& one, const std::shared_ptr<File>& other, int* numbers);
  long answer(const Syscall& call);
  long make_socket(const Syscall& call);
  long transfer(const Syscall& call, File& file);
  long on_socket(const Syscall& call, Socket& socket);
  long on_file(const Syscall& call, File& file);
  long on_alarm(const Syscall& call);
  long wait(std::span<pollfd> entries, Nanoseconds most);
  long look(std::span<pollfd> entries);

  Host& host_;
  Network network_;
  Nanoseconds now_ = 0;
  Nanoseconds next_change_ = probe::kNever;
  Timer alarm_{now_, 0};
  std::set<long> children_;
  std::vector<std::weak_ptr<Timer>> timers_;
  std::unordered_map<int, std::shared_ptr<File>> files_;
};

}  // namespace halfdone::model
