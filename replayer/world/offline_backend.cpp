#include "replayer/world/offline_backend.hpp"

#include <sys/stat.h>

#include <utility>

#include "recorder/probe/address.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/paths.hpp"
#include "replayer/world/forking.hpp"

namespace halfdone::world {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

// A program looks for the file of a Unix socket, and removes it.
Location socket_location(const Call& call, Intent intent) {
  return locate(absolute_path(AT_FDCWD, socket_file(call.peer)), intent, intent == Intent::read);
}

long make_socket_file(const Call& call) {
  const Location location = socket_location(call, Intent::create);
  const long result =
      location.error != 0 ? location.error : sys(SYS_mknod, location.path.c_str(), S_IFSOCK | 0755);
  return result == -EEXIST ? -EADDRINUSE : result;
}

bool binds_path(const Call& call) {
  return call.syscall.number == SYS_bind && !socket_file(call.peer).empty();
}

std::span<const Readiness> answers_in(const Event& poll, std::vector<Readiness>& storage) {
  storage.resize(poll.kind == EventKind::poll ? poll.data.size() / sizeof(Readiness) : 0);
  poll.data.copy(reinterpret_cast<char*>(storage.data()), storage.size() * sizeof(Readiness));
  return storage;
}

}  // namespace

OfflineBackend::OfflineBackend(Brief& brief, LiveBackend& live, bool is_native)
    : ShadowedBackend(brief), live_(live), is_native_(is_native) {
  if (brief.errand.takeover == Takeover::afresh) {
    take_over();
  }
}

void OfflineBackend::mind_point() {
  if (!leads()) {
    return;
  }
  live_.clock().stand_at(now());
  const Errand& errand = brief().errand;
  while (!is_past_point_ && Point{log().position(), observed()} >= errand.point) {
    is_past_point_ = !wants_pause(brief());
    if (!is_past_point_) {
      pause_for_forks(brief());
      catch_up();
      continue;
    }
    live_.expect_no_fork();
    if (errand.takeover == Takeover::atPoint) {
      take_over();
    }
  }
}

void OfflineBackend::catch_up() {
  live_.renew_trigger();
  if (probe::Resource* stalled = resources::by_id(brief().errand.trigger.stall.resource)) {
    for (const EventKind kind : {EventKind::send, EventKind::receive}) {
      live_.note(Transfer{kind, stalled}, moved_[{stalled->id, kind}]);
    }
  }
}

bool OfflineBackend::is_replayed(bool yielding) {
  mind_point();
  approach(yielding);
  mind_point();
  return leads();
}

void OfflineBackend::mind_trigger() {
  if (leads() && live_.has_interfered()) {
    take_over();
  }
}

void OfflineBackend::take_over() {
  stop_leading();
  live_.expect_no_fork();
  journal::define(Definition::takeover, {});
  peers().take_over(Log::Rest(log()), now(), !is_native_);
}

Nanoseconds OfflineBackend::time_left(Nanoseconds deadline) const {
  return deadline == kNever ? -1 : std::max<Nanoseconds>(deadline - live_.clock().now(), 0);
}

long OfflineBackend::perform(const Call& call) {
  const Pin pin(call.resource);
  if (!is_replayed()) {
    return perform_modelled(call);
  }
  const long result = ShadowedBackend::perform(call);
  if (result == 0 && binds_path(call)) {
    make_socket_file(call);
  }
  live_.note(call, result);
  mind_trigger();
  return result;
}

long OfflineBackend::perform_modelled(const Call& call) {
  if (call.kind == EventKind::spawn || call.kind == EventKind::exec) {
    lacks("the program starts a process");
  } else if (call.kind == EventKind::reap || call.kind == EventKind::wait) {
    lacks("the program waits for another process or a signal");
  }
  Call checked = call;
  checked.refusal = binds_path(call) ? make_socket_file(call) : call.refusal;
  const long result = live_.perform(checked);
  note_sides(call);
  return result;
}

long OfflineBackend::transfer(const Transfer& transfer) {
  const Pin pin(transfer.resource);
  const auto size = static_cast<long>(total_size(transfer.buffers));
  mind_point();
  const bool sent_ahead = leads() && !live_.is_due(transfer, size) && send_ahead(transfer);
  if (is_replayed() && !sent_ahead && live_.is_due(transfer, log().peek()->value)) {
    take_over();
  }
  if (!leads()) {
    if (!sent_ahead) {
      return live_.transfer(transfer);
    }
    journal_transfer(transfer, size);
    return size;
  }
  const long result = follow(transfer, sent_ahead);
  if (result > 0 && (transfer.flags & MSG_PEEK) == 0) {
    moved_[{transfer.resource->id, transfer.kind}] += result;
  }
  live_.note(transfer, result);
  mind_trigger();
  return result;
}

long OfflineBackend::poll(const Poll& poll) {
  if (!leads()) {
    return live_.poll(poll);
  }
  const Pin pin(poll.poller);
  const Nanoseconds deadline = deadline_after(poll.timeout);
  if (std::vector<Readiness> storage;
      is_replayed() && live_.is_due(answers_in(log().peek()->event(), storage))) {
    take_over();
  }
  if (!leads()) {
    Poll rest = poll;
    rest.timeout = time_left(deadline);
    return live_.poll(rest);
  }
  const long found = follow(poll, deadline);
  live_.clock().stand_at(now());
  const long count = live_.note(poll, found);
  mind_trigger();
  journal::write(poll.event(count));
  return count;
}

long OfflineBackend::wait(WaitTarget target, Nanoseconds timeout) {
  if (!leads()) {
    return live_.wait(target, timeout);
  }
  const Nanoseconds deadline = deadline_after(timeout);
  const bool on_futex = threads::current().futex != nullptr;
  if (is_replayed()) {
    const long result = ShadowedBackend::wait(target, -1);
    pass_to(result == -ETIMEDOUT && deadline != kNever ? deadline : 0);
    return result;
  }
  if (on_futex && threads::current().futex == nullptr) {
    journal::write({.kind = EventKind::wait});
    return 0;
  }
  return live_.wait(target, time_left(deadline));
}

void OfflineBackend::yield() { is_replayed(true) ? ShadowedBackend::yield() : live_.yield(); }

void OfflineBackend::leave_thread() {
  leads() ? ShadowedBackend::leave_thread() : live_.leave_thread();
}

// Files are this machine's, since what the log has of one may no longer be what it holds.
long OfflineBackend::recall(const Input& input, LocalAnswer local) {
  if (leads()) {
    return ShadowedBackend::recall(input, local);
  }
  const bool is_kept = is_kept_from_baseline(input.kind, input.call, input.subject) ||
                       (input.kind == EventKind::random && input.outputs.empty() &&
                        brief().errand.takeover != Takeover::afresh);
  const Record* found = is_kept ? log().take_keyed(input.full_key()) : nullptr;
  if (found == nullptr && input.call == kNameLookup) {
    found = log().first_keyed(input.full_key());
  }
  if (found != nullptr) {
    scatter(input.buffers, found->event().data);
  }
  const long result = found != nullptr ? found->event().value : local();
  if (found == nullptr && input.call == kNameLookup && result <= 0) {
    lacks("the program looks up " + std::string(input.about) +
          ", which the recording does not have");
  }
  journal_input(input, result);
  return result;
}

Nanoseconds OfflineBackend::read_clock(clockid_t clock) {
  if (leads()) {
    return ShadowedBackend::read_clock(clock);
  }
  if (ahead_of_monotonic(clock) == 0) {
    return live_.read_clock(clock);
  }
  live_.clock().step();
  const Nanoseconds time = peek_clock(clock);
  journal::write(
      {.kind = EventKind::clock, .subject = static_cast<std::uint32_t>(clock), .value = time});
  return time;
}

Nanoseconds OfflineBackend::peek_clock(clockid_t clock) {
  return (leads() ? now() : live_.clock().now()) + ahead_of_monotonic(clock);
}

void OfflineBackend::deliver_signals() {
  leads() ? ShadowedBackend::deliver_signals() : live_.deliver_signals();
}

void OfflineBackend::tick() {
  if (!leads()) {
    live_.tick();
  }
}

void OfflineBackend::observe(const Event& event) {
  mind_point();
  live_.observe(event);
  mind_trigger();
  count_observation();
}

std::optional<Event> OfflineBackend::next_order(TaskId stepping) {
  const std::optional<Event> order = live_.next_order(stepping);
  if (order && leads()) {
    take_over();
  }
  mind_trigger();
  return order;
}

void OfflineBackend::task_created(TaskId task, std::uint64_t lineage) {
  mind_point();
  live_.task_created(task, lineage);
}

void OfflineBackend::stack_defined(StackId stack, std::uint64_t site) {
  live_.stack_defined(stack, site);
}

void OfflineBackend::lacks(const std::string& what) {
  if (!leads()) {
    diverge(what);
  }
}

void OfflineBackend::raise_broken_pipe() { sys(SYS_kill, sys(SYS_getpid), SIGPIPE); }

void OfflineBackend::before_hang() {
  if (peers().is_connected() || model().has_children() || log().header().has_signals) {
    lacks("the program waits, and the recording cannot tell whether its peers would end that");
  }
}

}  // namespace halfdone::world
