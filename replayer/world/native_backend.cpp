#include "replayer/world/native_backend.hpp"

#include <cerrno>
#include <climits>
#include <memory>

#include "recorder/probe/clock.hpp"
#include "recorder/probe/simulation.hpp"
#include "replayer/world/mask.hpp"

namespace halfdone::world {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

// For loopback to deliver, and for a timerfd that has been hastened to fire.
constexpr Nanoseconds kSettling = 200'000;
constexpr Nanoseconds kLastLook = 2 * kMillisecond;

}  // namespace

Nanoseconds NativeBackend::read_clock(clockid_t id) {
  const Nanoseconds lead = staller_.take_lead();
  return lead != 0 ? journalled(id, peek_clock(id) + lead) : LiveBackend::read_clock(id);
}

void NativeBackend::observe(const Event& event) {
  see(event);  // a landing goes before the reaction that shows it
  journal::write(event);
  hand_out_releases();
}

void NativeBackend::watch(const Event& event) {
  staller_.observe(event);
  parker().observe(event);
}

void NativeBackend::make_trigger() {
  LiveBackend::make_trigger();
  std::destroy_at(&staller_);
  std::construct_at(&staller_, brief(), clock());
}

bool NativeBackend::is_due(std::span<const Readiness> answers) const {
  return std::ranges::any_of(answers, [&](const Readiness& answer) {
    return answer.resource == staller_.unended() && (answer.events & POLLIN) != 0 &&
           (answer.events & (POLLRDHUP | POLLHUP)) != 0;
  });
}

std::optional<Event> NativeBackend::next_order(TaskId stepping) {
  if (!is_target()) {
    return std::nullopt;
  }
  count_turn();
  std::optional<Event> order;
  if (const TaskId kept = threads::current().keeps; kept != 0) {
    if (released_.erase(kept) > 0) {
      order = {EventKind::inject, static_cast<std::uint16_t>(Cause::hold), kept, 0, kReleases};
    }
  } else if (brief().errand.trigger.cause != Cause::hold) {
    order = staller_.next_order(stepping);
  } else if (stepping != 0) {
    order = parker().next_order(stepping);
    hand_out_releases();
  }
  if (order) {
    order->data = text_of(bytes_of(orders_asked));
  }
  return order;
}

void NativeBackend::hand_out_releases() {
  const std::optional<Event> order = parker().next_order(0);
  if (const TaskId task = order ? order->subject : staller_.take_release(); task != 0) {
    released_.insert(task);
    threads::wake_futex(&releases, INT_MAX, ~0U);
  }
}

void NativeBackend::watch_task(TaskId task, std::uint64_t lineage) {
  staller_.task_created(task, lineage);
  parker().task_created(task, lineage);
}

void NativeBackend::watch_stack(StackId stack, std::uint64_t site) {
  staller_.stack_defined(stack, site);
  parker().stack_defined(stack, site);
}

long NativeBackend::execute(const Call& call) {
  const long result = LiveBackend::execute(call);
  note(call, result);
  return result;
}

void NativeBackend::note(const Call& call, long result) {
  if (call.kind == EventKind::connect && result == -EINPROGRESS && is_target()) {
    staller_.after_connect(*call.resource);
  }
}

long NativeBackend::execute(const Transfer& transfer) {
  if (!is_target()) {
    return LiveBackend::execute(transfer);
  }
  const std::size_t most = staller_.before_transfer(transfer);
  hand_out_releases();
  while (is_masked(transfer)) {
    if (!transfer.may_block()) {
      return -EAGAIN;
    }
    if (park({.target = WaitTarget::resources}, true) == -EINTR) {
      return -EINTR;
    }
  }
  const long result = execute_part(transfer, most);
  note(transfer, result);
  return result;
}

void NativeBackend::note(const Transfer& transfer, long result) {
  staller_.after_transfer(transfer, result);
  hand_out_releases();
}

long NativeBackend::execute(const Poll& poll) {
  count_turn();
  const Nanoseconds deadline = deadline_after(poll.timeout);
  for (;;) {
    std::vector<pollfd> awaited = without_masked(poll.descriptors);
    Poll rest = poll;
    rest.descriptors = awaited;
    const long count = drop_masked(rest, look(rest), staller_.unended());
    if (count != 0 || now() >= deadline) {
      return count;
    }
    if (poll.poller != nullptr) {
      awaited = {{poll.poller->descriptor, POLLIN, 0}};
    }
    if (park({WaitTarget::resources, deadline, awaited}, false) == -EINTR) {
      return -EINTR;
    }
  }
}

bool NativeBackend::let_peers_answer(const Outlook& outlook) {
  if (outlook.owed || outlook.children || outlook.real_time) {
    // No time passes for the program, so that only what is held can make it miss a deadline.
    if (wait_unnoticed(brief().patience.starving)) {
      return true;
    }
  }
  return scheduler().sleep(outlook.deadline == kNever ? kLastLook : kSettling);
}

void NativeBackend::idle() {
  if (!is_target() || !(staller_.is_holding() || parker().is_holding())) {
    LiveBackend::idle();
    return;
  }
  const Outlook outlook = scheduler().outlook();
  if (let_peers_answer(outlook)) {
    return;
  }
  if (staller_.is_holding()) {
    staller_.pass_time(outlook.deadline);
    // A timer and what was held may have to come in one turn.
    const timespec pause = to_timespec(brief().errand.trigger.stall.ready ? kSettling : 0);
    on_channels(SYS_nanosleep, &pause, nullptr);
  } else {
    parker().after_turn(outlook.deadline == kNever ? -1 : outlook.deadline - now(), 0);
    if (!parker().is_exhausted()) {
      clock().skip_to(outlook.deadline);
    }
  }
  hand_out_releases();
}

}  // namespace halfdone::world
