#pragma once

#include <ctime>

#include "formats/event.hpp"

namespace halfdone::probe {

inline constexpr Nanoseconds kSecond = 1'000'000'000;
inline constexpr Nanoseconds kMillisecond = 1'000'000;

// Saturates at about 146 years, so that sums of two cannot overflow.
constexpr Nanoseconds to_nanoseconds(const timespec& time) {
  constexpr Nanoseconds kLongest = Nanoseconds{1} << 62;
  return time.tv_sec >= kLongest / kSecond ? kLongest - 1 : (time.tv_sec * kSecond) + time.tv_nsec;
}

constexpr timespec to_timespec(Nanoseconds time) { return {time / kSecond, time % kSecond}; }

constexpr bool is_valid(const timespec& time) {
  return time.tv_sec >= 0 && time.tv_nsec >= 0 && time.tv_nsec < kSecond;
}

constexpr bool is_monotonic(clockid_t clock) {
  return clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW ||
         clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_BOOTTIME;
}

constexpr bool is_wall_clock(clockid_t clock) {
  return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE || clock == CLOCK_TAI;
}

// The kernel's time, or a negative errno.
Nanoseconds real_clock(clockid_t clock);

// The program's time. The same contract as the system call.
int program_clock(clockid_t clock, timespec* time);

// libc reads clocks and randomness through the vDSO, where no trap sees it. This points libc's
// own table of vDSO functions at the probe.
void divert_vdso();

}  // namespace halfdone::probe
