#include "replayer/world/virtual_clock.hpp"

#include <algorithm>

#include "recorder/probe/clock.hpp"
#include "recorder/probe/resources.hpp"
#include "recorder/probe/simulation.hpp"

namespace halfdone::world {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

constexpr Nanoseconds kReadingTakes = 2'000;

void hasten_timers(Nanoseconds by) {
  for (const probe::Resource* timer : resources::all()) {
    itimerspec setting{};
    if (timer != nullptr && timer->type == ResourceType::timer &&
        !failed(on_channels(SYS_timerfd_gettime, timer->descriptor, &setting)) &&
        to_nanoseconds(setting.it_value) > 0) {
      setting.it_value =
          to_timespec(std::max<Nanoseconds>(to_nanoseconds(setting.it_value) - by, 1));
      on_channels(SYS_timerfd_settime, timer->descriptor, 0, &setting, nullptr);
    }
  }
}

}  // namespace

VirtualClock::VirtualClock() : now_(real_clock(CLOCK_MONOTONIC)) {}

Nanoseconds VirtualClock::peek(clockid_t clock) const {
  if (is_monotonic(clock)) {
    return ahead_of_kernel_ == kNever ? now_ : real_clock(CLOCK_MONOTONIC) + ahead_of_kernel_;
  }
  return real_clock(clock) + (is_wall_clock(clock) ? skipped_ : 0);
}

void VirtualClock::step() {
  now_ += kReadingTakes;
  last_read_ = now_;
}

void VirtualClock::pass(Nanoseconds waited) {
  now_ = std::max(now_, std::min(now_ + waited, limit_));
}

void VirtualClock::skip_to(Nanoseconds time) {
  if (time > now_) {
    hasten_timers(time - now_);
    skipped_ += time - now_;
    now_ = time;
  }
}

void VirtualClock::follow(Nanoseconds recorded) {
  if (ahead_of_recording_ == kNever) {
    ahead_of_recording_ = now_ - recorded;
  }
  now_ = std::max(last_read_, recorded + ahead_of_recording_);
  last_read_ = now_;
}

void VirtualClock::limit_to(Nanoseconds recorded) {
  if (ahead_of_recording_ != kNever) {
    limit_ = recorded + ahead_of_recording_;
  }
}

void VirtualClock::run_freely() {
  ahead_of_kernel_ = peek(CLOCK_MONOTONIC) - real_clock(CLOCK_MONOTONIC);
}

}  // namespace halfdone::world
