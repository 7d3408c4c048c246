#pragma once

#include "recorder/probe/clock.hpp"
#include "recorder/probe/kernel_backend.hpp"
#include "replayer/world/virtual_clock.hpp"

namespace halfdone::world {

// Records the baseline of a native process. Its stacks are slow to name, so as in a live run only
// waiting takes time, and its timers come in the order in which they will come there.
class UnhurriedBackend final : public probe::KernelBackend {
 public:
  Nanoseconds read_clock(clockid_t clock) override {
    clock_.step();
    return KernelBackend::read_clock(clock);
  }

  Nanoseconds peek_clock(clockid_t clock) override { return clock_.peek(clock); }

 private:
  void idle() override {
    const Nanoseconds most = probe::Scheduler::next_deadline() - now();
    const Nanoseconds start = probe::real_clock(CLOCK_MONOTONIC);
    KernelBackend::idle();
    clock_.pass(std::min(probe::real_clock(CLOCK_MONOTONIC) - start, most));
  }

  VirtualClock clock_;
};

}  // namespace halfdone::world
