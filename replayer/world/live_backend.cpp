#include "replayer/world/live_backend.hpp"

#include <cerrno>
#include <memory>

#include "recorder/probe/clock.hpp"
#include "recorder/probe/session.hpp"
#include "recorder/probe/start_up.hpp"
#include "replayer/world/forking.hpp"

namespace halfdone::world {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

// Woken early with nothing, libuv polls again or aborts, so it is shown its own wake-up counter.
long wake_loop(const Poll& poll) {
  for (const probe::Resource* counter : resources::all()) {
    if (counter != nullptr && counter->type == ResourceType::counter && poll.poller != nullptr &&
        !counter->watches.empty() && counter->watches.front().poller == poll.poller->id &&
        threads::current().timers_first) {
      poll.ready.front() = {counter->id, POLLIN};
      return 1;
    }
  }
  return 0;
}

}  // namespace

LiveBackend::LiveBackend(Brief& brief)
    : FencedBackend(brief), injector_(brief.errand.trigger, clock_), parker_(brief.errand.trigger) {
  take_role();
}

void LiveBackend::take_role() {
  const bool is_target = session::lineage() == brief().target;
  steering_ = is_target && brief().mode == Mode::live;
  if (is_target) {
    clock_ = VirtualClock();
    baseline_.emplace(brief().log);
  } else {
    baseline_.reset();
    injector_.holds().release();
    clock_.run_freely();
  }
}

long LiveBackend::recall(const Input& input, LocalAnswer local) {
  const Record* found = baseline_ && is_kept_from_baseline(input.kind, input.call, input.subject)
                            ? baseline_->take_keyed(input.full_key())
                            : nullptr;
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
  see(event);
}

void LiveBackend::task_created(TaskId task, std::uint64_t lineage) {
  see(Seen{Seen::What::task, {}, 0, task, static_cast<std::int64_t>(lineage)});
}

void LiveBackend::stack_defined(StackId stack, std::uint64_t site) {
  see(Seen{Seen::What::stack, {}, 0, stack, static_cast<std::int64_t>(site)});
}

void LiveBackend::see(const Event& event) {
  see(Seen{Seen::What::event, event.kind, event.call, event.subject, event.value, event.detail,
           threads::current().task});
}

void LiveBackend::see(const Seen& seen) {
  if (may_fork_ && (brief().mode == Mode::offline || start_up::runtime != nullptr)) {
    seen_.push_back(seen);
  }
  show(seen);
}

// A fork of the program may turn out to be the target, and has its parent's stacks.
void LiveBackend::show(const Seen& seen) {
  if (seen.what == Seen::What::stack) {
    watch_stack(seen.subject, seen.value);
  } else if (is_target() && seen.what == Seen::What::task) {
    watch_task(seen.subject, seen.value);
  } else if (is_target()) {
    watch({seen.kind, seen.call, seen.subject, seen.value, seen.detail});
  }
}

void LiveBackend::watch(const Event& event) {
  injector_.observe(event);
  parker_.observe(event);
}

void LiveBackend::watch_task(TaskId task, std::uint64_t lineage) {
  injector_.task_created(task, lineage);
  parker_.task_created(task, lineage);
}

void LiveBackend::watch_stack(StackId stack, std::uint64_t site) {
  injector_.stack_defined(stack, site);
  parker_.stack_defined(stack, site);
}

void LiveBackend::renew_trigger() {
  make_trigger();
  TaskId& running = threads::current().task;
  const TaskId own = running;
  for (const Seen& seen : seen_) {
    running = seen.running;
    show(seen);
  }
  running = own;
}

void LiveBackend::make_trigger() {
  std::destroy_at(&injector_);
  std::construct_at(&injector_, brief().errand.trigger, clock_);
  std::destroy_at(&parker_);
  std::construct_at(&parker_, brief().errand.trigger);
}

bool LiveBackend::serve_forks(Chance chance, bool is_possible) {
  if (!is_target() || brief().mode != Mode::live) {
    return false;
  }
  const bool has_loop = chance == Chance::withLoop;
  may_fork_ = may_fork_ && is_possible && wants_pause(brief());
  if (!may_fork_ || !shares_nothing(has_loop)) {
    may_fork_ = false;
    brief().pauses_early = brief().pauses_early || has_loop;
    return false;
  }
  if (chance == Chance::beforeLoop && !brief().pauses_early) {
    return false;
  }
  pause_for_forks(brief());
  if (has_loop) {
    make_loop_again();
  }
  renew_trigger();
  return true;
}

bool LiveBackend::takes(Shortcuts shortcut) {
  const bool taken =
      is_target() && (brief().errand.allowed & shortcut) != 0 &&
      (shortcut != kOtherTests || ((has_injected || has_interfered()) && !parker_.is_holding()));
  brief().tidings.taken |= taken ? shortcut : 0;
  return taken;
}

std::optional<Event> LiveBackend::next_order(TaskId stepping) {
  if (!baseline_ || threads::current().id != brief().errand.thread) {
    return std::nullopt;
  }
  const std::optional<Event> order = brief().errand.trigger.cause == Cause::hold
                                         ? parker_.next_order(stepping)
                                         : injector_.next_order(stepping);
  note_interference();
  return order;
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
    if (!transfer.may_block()) {
      return -EAGAIN;
    }
    injector_.holds().release();
  }
  const std::size_t steered = steer(transfer);
  const std::size_t cut = injector_.limit(transfer);
  const long result = execute_part(transfer, cut != 0 && !transfer.may_block() ? cut : steered);
  note(transfer, result);
  return result;
}

void LiveBackend::note(const Transfer& transfer, long result) {
  injector_.after_transfer(transfer, result);
  note_interference();
}

bool LiveBackend::is_due(const Transfer& transfer, long /*result*/) const {
  return injector_.limit(transfer) != 0;
}

long LiveBackend::execute_part(const Transfer& transfer, std::size_t most) {
  Transfer part = transfer;
  std::vector<iovec> buffers;
  if (most != 0) {
    part.buffers = buffers = slice(transfer.buffers, 0, most);
  }
  const long result = FencedBackend::execute(part);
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
  return note(poll, count ? *count : poll_around_holds(poll));
}

long LiveBackend::note(const Poll& poll, long count) {
  const long result = injector_.after_poll(poll, count);
  note_interference();
  if (poll.turn) {
    parker_.after_turn(poll.timeout, result);
  }
  const bool has_order = poll.turn && (injector_.has_order() || parker_.is_exhausted());
  return result == 0 && (has_order ? poll.timeout != 0 : poll.timeout < 0) ? wake_loop(poll)
                                                                           : result;
}

void LiveBackend::note_interference() {
  if (injector_.has_interfered() || parker_.has_interfered()) {
    steering_ = false;
    brief().tidings.reached = true;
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
  rest.timeout = poll.turn ? parker_.limit(rest.timeout) : rest.timeout;
  return FencedBackend::execute(rest);
}

}  // namespace halfdone::world
