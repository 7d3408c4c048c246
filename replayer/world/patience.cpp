// How time passes in a live run when every thread waits, and when that is a hang.
#include <utility>

#include "recorder/probe/clock.hpp"
#include "recorder/probe/session.hpp"
#include "recorder/probe/simulation.hpp"
#include "replayer/world/live_backend.hpp"

namespace halfdone::world {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

// Loopback delivers before a send returns, unless the kernel is so busy that it defers the work.
constexpr Nanoseconds kDelivery = 200'000;
constexpr Nanoseconds kLastChance = 50 * kMillisecond;
// A timer that is this near may be what ends a stall, so it is waited for.
constexpr Nanoseconds kNearTimer = 10 * kSecond;

}  // namespace

void LiveBackend::idle() {
  if (!baseline_) {
    scheduler().sleep(Scheduler::next_deadline() - now());
    return;
  }
  const Outlook outlook = scheduler().outlook();
  const bool starving = brief().errand.trigger.may_starve && has_interfered() && !outlook.owed;
  const Nanoseconds stall = starving ? brief().patience.starving : brief().patience.stall;
  const Nanoseconds until = outlook.deadline == kNever ? kNever : outlook.deadline - now();
  const bool has_company = session::control().processes > 1;
  const bool outside = outlook.outside || outlook.children || outlook.real_time ||
                       (outlook.listening && has_company);
  const bool is_hasty = (brief().errand.allowed & kLongStall) != 0 && outside && !starving &&
                        (until == kNever || (outlook.owed && until > stall + kNearTimer));
  if (is_hasty && quiet_ >= brief().patience.hasty && takes(kLongStall)) {
    end_as_hung(HangReason::stall);
  } else if (outside && quiet_ < stall) {
    const Nanoseconds enough = is_hasty ? std::min(brief().patience.hasty, stall) : stall;
    wait_really(std::min({until, enough - quiet_, outlook.real_time ? kMillisecond : kNever}));
  } else if (outside && !starving && until != kNever && (outlook.owed || outlook.children)) {
    if (quiet_ + until > stall + kNearTimer) {
      end_as_hung(HangReason::stall);
    }
    wait_really(until);
  } else if (until == kNever) {
    // A thread that looks again for a child or a lock wakes, but is no sign of life.
    if (!wait_really(kLastChance) || (outside && quiet_ > stall + kLastChance)) {
      end_as_hung(outside ? HangReason::stall : HangReason::deadlock);
    }
  } else if (!scheduler().sleep(std::exchange(moved_bytes_, false) ? kDelivery : 0)) {
    skip_to(outlook.deadline);
  }
}

bool LiveBackend::wait_really(Nanoseconds most) {
  const Nanoseconds start = time_on_channels();
  const bool woken = scheduler().sleep(most);
  const Nanoseconds waited = time_on_channels() - start;
  quiet_ += waited;
  clock_.pass(std::min(waited, most));
  return woken;
}

bool LiveBackend::wait_unnoticed(Nanoseconds quiet) {
  const Nanoseconds start = time_on_channels();
  const bool woken = scheduler().sleep(quiet - quiet_);
  quiet_ += time_on_channels() - start;
  return woken;
}

void LiveBackend::skip_to(Nanoseconds deadline) {
  if (timer_wakes_++ == 0) {
    first_timer_wake_ = now();
  }
  constexpr std::uint64_t kFewerIfStarving = 10;
  if (timer_wakes_ > brief().patience.timer_wakes /
                         (brief().errand.trigger.may_starve ? kFewerIfStarving : 1) &&
      now() - first_timer_wake_ > brief().patience.virtual_time) {
    end_as_hung(HangReason::endlessTimers);
  }
  clock_.skip_to(deadline);
}

// A loop that yields for ever is never idle.
void LiveBackend::count_turn() {
  if (++turns_ > brief().patience.turns + (4 * timer_wakes_)) {
    end_as_hung(HangReason::endlessTimers);
  }
}

}  // namespace halfdone::world
