// How a live run is kept to its baseline's schedule. Where it cannot be, steering ends and the run
// goes on by itself; the injection may then still find its anchor.
#include <sys/ioctl.h>

#include <cerrno>
#include <climits>

#include "recorder/probe/clock.hpp"
#include "replayer/world/live_backend.hpp"

namespace halfdone::world {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

constexpr Nanoseconds kRecheck = 10 * kMillisecond;
constexpr Nanoseconds kRestOfMessage = 5 * kMillisecond;
constexpr Nanoseconds kPause = 100'000;

}  // namespace

bool LiveBackend::is_steered() const {
  return steering_ && threads::current().id == brief().errand.thread;
}

const Record* LiveBackend::next_turn() {
  while (baseline_->peek() != nullptr && baseline_->peek()->event().kind != EventKind::poll) {
    baseline_->advance();
  }
  return baseline_->peek();
}

// A thread that hears from outside sooner than it did would hand the loop its work too soon.
long LiveBackend::poll(const Poll& poll) {
  const Record* turn = poll.turn && is_steered() ? next_turn() : nullptr;
  if (turn != nullptr && turn->call == kUndisturbed) {
    scheduler().favour(threads::current().id);
  }
  const long result = KernelBackend::poll(poll);
  scheduler().favour(0);
  return result;
}

std::optional<long> LiveBackend::steer(const Poll& poll) {
  if (next_turn() == nullptr || baseline_->peek()->subject != poll.event(0).subject) {
    return std::nullopt;
  }
  const Event recorded = baseline_->peek()->event();
  std::vector<Readiness> wanted(recorded.data.size() / sizeof(Readiness));
  recorded.data.copy(reinterpret_cast<char*>(wanted.data()), wanted.size() * sizeof(Readiness));
  clock_.limit_to(baseline_->clock_after_next().value_or(kNever / 2));
  baseline_->advance();
  const bool arrived = recorded.value >= 0 && await_ready(wanted);
  clock_.lift_limit();
  if (!arrived) {
    return std::nullopt;
  }
  if (wanted.empty()) {
    if (poll.timeout < 0 || (poll.timeout > 0 && recorded.detail == 0)) {
      return std::nullopt;
    }
    const Wait sleep{.deadline = deadline_after(poll.timeout)};
    return poll.timeout > 0 && park(sleep, false) == -EINTR ? -EINTR : 0;
  }
  const auto answers = poll.ready.first(std::max(look(poll), 0L));
  std::vector<Readiness> found(answers.begin(), answers.end());
  long count = 0;
  for (const Readiness& one : wanted) {
    const auto match = std::ranges::find(found, one.resource, &Readiness::resource);
    if (match != found.end()) {
      poll.ready[count++] = *match;
      found.erase(match);
    }
  }
  for (const Readiness& unseen : found) {
    rearm(unseen, poll);
  }
  return count > 0 ? std::optional(count) : std::nullopt;
}

bool LiveBackend::await_ready(std::span<const Readiness> wanted) {
  const Nanoseconds give_up = real_clock(CLOCK_MONOTONIC) + brief().patience.stall;
  for (const Readiness& one : wanted) {
    const probe::Resource* resource = resources::by_id(one.resource);
    if (resource == nullptr) {
      return false;
    }
    pollfd entry{resource->descriptor, static_cast<short>(one.events & (POLLIN | POLLOUT)), 0};
    const Wait wait{WaitTarget::resources, kNever, {&entry, 1}, kRecheck, true};
    while (sys(SYS_poll, &entry, 1, 0) <= 0) {
      if (real_clock(CLOCK_MONOTONIC) > give_up) {
        return false;
      }
      park(wait, true);
    }
  }
  return true;
}

// Returns how many bytes to read at most, or 0 for all that there are. A reply may be longer than
// it was, so only a read that did not end one is limited.
std::size_t LiveBackend::steer(const Transfer& transfer) {
  const Record* next = is_steered() && !transfer.sending() ? baseline_->peek() : nullptr;
  if (next == nullptr || next->event().kind != EventKind::receive ||
      next->subject != transfer.resource->id) {
    return 0;
  }
  baseline_->advance();
  const timespec pause = to_timespec(kPause);
  int available = 0;
  for (Nanoseconds waited = 0; transfer.resource->outside && waited < kRestOfMessage;
       waited += kPause) {
    if (failed(sys(SYS_ioctl, transfer.resource->descriptor, FIONREAD, &available)) ||
        available >= next->value) {
      break;
    }
    sys(SYS_nanosleep, &pause, nullptr);
  }
  return next->detail == kContinued ? std::max<std::int64_t>(next->event().value, 0) : 0;
}

}  // namespace halfdone::world
