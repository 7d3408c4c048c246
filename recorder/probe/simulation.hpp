#pragma once

#include "recorder/probe/clock.hpp"
#include "recorder/probe/sys.hpp"

namespace halfdone::probe {

// Stands in for the kernel behind sockets, pipes, pollers and timers, call for call.
class Simulation {
 public:
  virtual ~Simulation() = default;

  virtual long run(const Syscall& call) = 0;
  virtual void close(int descriptor) = 0;
  virtual void duplicate(int from, int to) = 0;
  // Its counterpart of real time, which only waiting in it moves far.
  [[nodiscard]] virtual Nanoseconds elapsed() const = 0;
  // Does not return if something that it lacks might have ended the wait.
  virtual void before_hang() = 0;
};

// Null where the kernel itself is asked.
inline Simulation* simulation = nullptr;

inline long on_channels(const Syscall& call) {
  return simulation != nullptr ? simulation->run(call) : call.run();
}

template <typename... Args>
long on_channels(long number, Args... args) {
  return on_channels(Syscall::of(number, args...));
}

inline Nanoseconds time_on_channels() {
  return simulation != nullptr ? simulation->elapsed() : real_clock(CLOCK_MONOTONIC);
}

}  // namespace halfdone::probe
