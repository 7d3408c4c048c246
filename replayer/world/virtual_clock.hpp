#pragma once

#include <ctime>

#include "recorder/probe/threads.hpp"

namespace halfdone::world {

// The time of a live run. Computing takes next to none, so that a busy machine cannot change which
// timer comes first; waiting takes what it really takes, or is skipped.
class VirtualClock {
 public:
  VirtualClock();

  [[nodiscard]] Nanoseconds now() const { return now_; }
  [[nodiscard]] Nanoseconds peek(clockid_t clock) const;
  // For when the program reads it: no two readings are the same.
  void step();

  // Time that has really passed.
  void pass(Nanoseconds waited);
  // Time that has not: the wall clock and the kernel's timers are moved too.
  void skip_to(Nanoseconds time);

  // While a run is steered it takes its baseline's readings, and waiting must not pass the next.
  void follow(Nanoseconds recorded);
  void limit_to(Nanoseconds recorded);
  void lift_limit() { limit_ = probe::kNever; }

  // While a log leads.
  void stand_at(Nanoseconds time) { now_ = time; }

  // For a forked child, which keeps to real time from here on.
  void run_freely();

 private:
  Nanoseconds now_;
  Nanoseconds last_read_ = 0;
  Nanoseconds skipped_ = 0;
  Nanoseconds limit_ = probe::kNever;
  Nanoseconds ahead_of_recording_ = probe::kNever;
  Nanoseconds ahead_of_kernel_ = probe::kNever;
};

}  // namespace halfdone::world
