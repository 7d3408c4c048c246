#include "replayer/world/live_backend.hpp"

#include <fcntl.h>

#include <cerrno>

#include "recorder/probe/clock.hpp"
#include "recorder/probe/session.hpp"

namespace halfdone::world {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

bool would_wait(const Transfer& transfer) {
  return (transfer.flags & MSG_DONTWAIT) == 0 &&
         (sys(SYS_fcntl, transfer.resource->descriptor, F_GETFL) & O_NONBLOCK) == 0;
}

}  // namespace

LiveBackend::LiveBackend(Brief& brief) : FencedBackend(brief), injector_(brief.trigger, clock_) {
  take_role();
}

void LiveBackend::take_role() {
  steering_ = session::lineage() == brief().target;
  if (steering_) {
    clock_ = VirtualClock();
    baseline_.emplace(brief().log);
  } else {
    baseline_.reset();
    injector_.holds().release();
    clock_.run_freely();
  }
}

// A name leads where it led in the baseline, and no resolver need be asked again.
long LiveBackend::recall(const Input& input, LocalAnswer local) {
  const Record* found =
      baseline_ && input.call == kNameLookup ? baseline_->take_keyed(input.full_key()) : nullptr;
  if (found == nullptr) {
    return KernelBackend::recall(input, local);
  }
  scatter(input.buffers, found->event().data);
  return KernelBackend::recall(input, [&] { return found->event().value; });
}

Nanoseconds LiveBackend::read_clock(clockid_t clock) {
  const auto recorded =
      clock == CLOCK_MONOTONIC && is_steered() ? baseline_->take_clock(clock) : std::nullopt;
  if (recorded) {
    clock_.follow(*recorded);
  } else if (is_monotonic(clock)) {
    clock_.step();
  }
  return KernelBackend::read_clock(clock);
}

Nanoseconds LiveBackend::peek_clock(clockid_t clock) { return clock_.peek(clock); }

void LiveBackend::observe(const Event& event) {
  KernelBackend::observe(event);
  if (baseline_) {
    injector_.observe(event);
  }
}

TaskId LiveBackend::begin_turn() { return baseline_ ? injector_.begin_turn() : 0; }

void LiveBackend::task_created(TaskId task, std::uint64_t lineage) {
  if (baseline_) {
    injector_.task_created(task, lineage);
  }
}

void LiveBackend::stack_defined(StackId stack, std::uint64_t site) {
  injector_.stack_defined(stack, site);
}

long LiveBackend::execute(const Call& call) {
  const long result = FencedBackend::execute(call);
  if (call.kind == EventKind::spawn && result == 0) {
    take_role();
  } else if (call.kind == EventKind::connect || call.kind == EventKind::reap) {
    quiet_ = result != 0 ? 0 : quiet_;
    moved_bytes_ = true;
  }
  return result;
}

long LiveBackend::execute(const Transfer& transfer) {
  if (!baseline_) {
    return FencedBackend::execute(transfer);
  }
  if (Holds::blocks(transfer)) {
    if (!would_wait(transfer)) {
      return -EAGAIN;
    }
    injector_.holds().release();
  }
  const std::size_t steered = steer(transfer);
  const std::size_t cut = injector_.limit(transfer);
  const std::size_t most = cut != 0 && !would_wait(transfer) ? cut : steered;
  Transfer part = transfer;
  std::vector<iovec> buffers;
  if (most != 0) {
    part.buffers = buffers = slice(transfer.buffers, 0, most);
  }
  const long result = FencedBackend::execute(part);
  injector_.after_transfer(transfer, result);
  note_interference();
  if (result > 0) {
    moved_bytes_ = true;
    quiet_ = transfer.resource->outside ? 0 : quiet_;
  }
  return result;
}

long LiveBackend::execute(const Poll& poll) {
  if (!baseline_) {
    return FencedBackend::execute(poll);
  }
  injector_.before_poll(poll);
  if (poll.turn) {
    count_turn();
  }
  std::optional<long> count;
  if (poll.turn && is_steered()) {
    count = steer(poll);
    steering_ = count.has_value();
    scheduler().favour(0);
  }
  const long result = injector_.after_poll(poll, count ? *count : poll_around_holds(poll));
  note_interference();
  return result;
}

void LiveBackend::note_interference() {
  if (injector_.has_interfered()) {
    steering_ = false;
    brief().reached = true;
  }
}

// What is held stays ready in the kernel, so a wait around it goes in short sleeps.
long LiveBackend::poll_around_holds(const Poll& poll) {
  const bool impatient = poll.turn && injector_.is_impatient();
  const Nanoseconds deadline = deadline_after(poll.timeout);
  while (injector_.holds().any() || impatient) {
    const long count = Holds::filter(poll, look(poll));
    if (count != 0 || impatient || now() >= deadline) {
      return count;
    }
    if (deadline > injector_.hold_until()) {
      injector_.holds().release();
    } else if (park({.deadline = std::min(deadline, now() + kMillisecond)}, false) == -EINTR) {
      return -EINTR;
    }
  }
  Poll rest = poll;
  rest.timeout = poll.timeout > 0 ? std::max<Nanoseconds>(deadline - now(), 0) : poll.timeout;
  return FencedBackend::execute(rest);
}

}  // namespace halfdone::world
