#include "replayer/world/log_backend.hpp"

#include <utility>

#include "recorder/probe/clock.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/signals.hpp"
#include "replayer/world/divergence.hpp"

namespace halfdone::world {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

constexpr unsigned kMostUnrecordedYields = 10'000;

bool is_yield(const Event& event) {
  return event.kind == kYielded.kind && event.call == kYielded.call;
}

// As opposed to a deadline, which needs no adapter.
bool is_order(const Event& event) {
  return event.kind == EventKind::inject &&
         event.call != static_cast<std::uint16_t>(Cause::deadline);
}

bool same_target(const Event& recorded, const Event& replayed) {
  return recorded.kind == replayed.kind && recorded.subject == replayed.subject;
}

bool begins_with(Buffers buffers, std::string_view bytes) {
  bool same = total_size(buffers) >= bytes.size();
  for_each_piece(buffers, bytes.size(), [&](std::span<char> piece) {
    same = same && bytes.starts_with(text_of(piece));
    bytes.remove_prefix(piece.size());
  });
  return same;
}

}  // namespace

long LogBackend::perform(const Call& call) {
  const Pin pin(call.resource);
  const Event recorded = next_call();
  const Event replayed = call.event(-1);
  const bool timed = call.kind == EventKind::wait;
  const bool answers = !failed(recorded.value) && !call.outputs.empty();
  // The path that exec tries depends on this machine's PATH.
  expect(same_target(recorded, replayed) && recorded.call == replayed.call &&
             (timed || recorded.detail == replayed.detail) &&
             (answers ? recorded.data.size() == call.outputs.size()
                      : call.kind == EventKind::exec || recorded.data == call.request),
         recorded, replayed);
  if (answers) {
    recorded.data.copy(call.outputs.data(), call.outputs.size());
  }
  journal::write(recorded);
  if (call.kind == EventKind::exec && recorded.value == 0 && log_.peek() == nullptr) {
    journal::notice(NoticeKind::remark,
                    "the replay ends where the process executes another program");
    sys(SYS_exit_group, 0);
  }
  return recorded.value;
}

long LogBackend::transfer(const Transfer& transfer) {
  const Pin pin(transfer.resource);
  Event recorded = next_call();
  const Event whole = recorded;
  const std::size_t side = failed(recorded.value) ? 0 : transfer.outputs.size();
  const bool has_side = recorded.data.size() >= side;
  recorded.data.remove_suffix(has_side ? side : 0);
  const std::size_t room = total_size(transfer.buffers);
  Event replayed{transfer.kind, 0, transfer.resource->id, static_cast<std::int64_t>(room)};
  const bool same = same_target(recorded, replayed) && has_side &&
                    recorded.data.size() == used_size(transfer.buffers, recorded.value) &&
                    (transfer.sending() ? begins_with(transfer.buffers, recorded.data)
                                        : recorded.data.size() <= room);
  std::string sent;
  if (!same && transfer.sending()) {
    replayed.data = sent = gather(transfer.buffers, room);
  }
  expect(same, recorded, replayed);
  if (!transfer.sending()) {
    scatter(transfer.buffers, recorded.data);
    whole.data.copy(transfer.outputs.data(), side, recorded.data.size());
  }
  journal::write(whole);
  return recorded.value;
}

long LogBackend::poll(const Poll& poll) {
  const Pin pin(poll.poller);
  const long count = answer(poll);
  journal::write(poll.event(count));
  return count;
}

long LogBackend::answer(const Poll& poll) {
  const Event recorded = next_call();
  const Event replayed = poll.event(0);
  const std::size_t count = std::max<std::int64_t>(recorded.value, 0);
  expect(same_target(recorded, replayed) && count <= poll.ready.size() &&
             recorded.data.size() == count * sizeof(Readiness),
         recorded, replayed);
  recorded.data.copy(reinterpret_cast<char*>(poll.ready.data()), recorded.data.size());
  return recorded.value;
}

long LogBackend::wait(WaitTarget /*target*/, Nanoseconds /*timeout*/) {
  const Event recorded = next_call();
  expect(recorded.kind == EventKind::wait, recorded, {.kind = EventKind::wait});
  journal::write(recorded);
  return recorded.value;
}

// One clock reading more can move a yield, so a replay is not held to them.
void LogBackend::yield() {
  if (is_yield(next_call(true))) {
    log_.advance();
    journal::write(kYielded);
  } else if (++unrecorded_yields_ > kMostUnrecordedYields) {
    diverge("the program waits in a loop for something that the recording does not have");
  }
}

void LogBackend::leave_thread() { expect(false, next_call(), {.kind = EventKind::threadEnd}); }

long LogBackend::recall(const Input& input, LocalAnswer local) {
  const Record* record = log_.take_keyed(input.full_key());
  if (record == nullptr) {
    remark_on_local_answer(input.about);
    const long result = local();
    journal_input(input, result);
    return result;
  }
  const Event recorded = record->event();
  if (!failed(recorded.value)) {
    const std::size_t size = recorded.data.size() - input.outputs.size();
    if (recorded.data.size() < input.outputs.size() ||
        size != used_size(input.buffers, recorded.value)) {
      diverge("the program reads " + std::string(input.about) + " in other sizes than it did");
    }
    scatter(input.buffers, recorded.data.substr(0, size));
    recorded.data.copy(input.outputs.data(), input.outputs.size(), size);
  }
  journal_input(input, recorded.value);
  return recorded.value;
}

Nanoseconds LogBackend::read_clock(clockid_t clock) {
  Nanoseconds& last = last_readings_[clock];
  std::optional<Nanoseconds> reading = log_.take_clock(clock);
  // A stall lands between two readings if the second is what shows it.
  if (!reading && next_is(EventKind::inject, kStalls) && act_out(log_.peek()->event())) {
    reading = log_.take_clock(clock);
  }
  if (reading) {
    last = *reading;
  } else {
    journal::notice(NoticeKind::remark,
                    "the program read the clock more often than it did, and was given the last "
                    "recorded time again");
    last = last != 0 ? last : real_clock(clock);
  }
  journal::write(
      {.kind = EventKind::clock, .subject = static_cast<std::uint32_t>(clock), .value = last});
  return last;
}

void LogBackend::deliver_signals() {
  while (next_is(EventKind::signal, static_cast<std::int64_t>(Delivery::afterUnblock)) &&
         log_.peek()->value <= signals::openings &&
         (threads::current().blocked & signal_bit(static_cast<int>(log_.peek()->subject % NSIG))) ==
             0) {
    act_out(log_.peek()->event());
  }
}

// What interrupted a spinning thread is done once it spins here too.
void LogBackend::tick() {
  if (std::exchange(position_at_tick_, log_.position()) != log_.position()) {
    return;
  }
  if (next_is(EventKind::preempt, 0)) {
    act_out(log_.peek()->event());
    if (next_is(EventKind::threadSwitch, 0)) {
      act_out(log_.peek()->event());
    }
  } else if (next_is(EventKind::signal, static_cast<std::int64_t>(Delivery::whileSpinning))) {
    act_out(log_.peek()->event());
  }
}

void LogBackend::observe(const Event& event) {
  journal::write(event);
  count_observation();
}

void LogBackend::count_observation() {
  ++observed_;
  for (std::uint32_t snapshot = 0; snapshot < inspections_.size(); ++snapshot) {
    if (inspections_[snapshot] == observed_ && describe_state != nullptr) {
      describe_state(snapshot);
    }
  }
  if (inspections_.back() == observed_) {
    sys(SYS_exit_group, 0);
  }
}

std::optional<Event> LogBackend::next_order(TaskId stepping) {
  if (next_is(EventKind::inject, kStalls)) {
    act_out(log_.peek()->event());
  }
  const Record* next = log_.peek();
  if (next == nullptr || !is_order(next->event()) ||
      (next->size != 0 ? next->event().data != text_of(bytes_of(orders_asked))
                       : stepping != ((next->detail & kBeforeStep) != 0 ? next->subject : 0))) {
    return std::nullopt;
  }
  log_.advance();
  return next->event();
}

void LogBackend::diverge(std::string_view why) {
  journal::notice(NoticeKind::divergence, why);
  sys(SYS_exit_group, kFailedStatus);
  __builtin_unreachable();
}

Event LogBackend::next_call(bool yielding) {
  approach(yielding);
  return log_.peek()->event();
}

bool LogBackend::approach(bool yielding) {
  while (leads_) {
    const Record* record = log_.peek();
    if (record == nullptr) {
      end_of_log();
    }
    const Event event = record->event();
    if (is_yield(event) && !yielding) {
      log_.advance();
    } else if (!act_out(event)) {
      return true;
    }
  }
  return false;
}

bool LogBackend::act_out(const Event& event) {
  switch (event.kind) {
    case EventKind::threadSwitch: {
      probe::Thread* next = threads::by_id(event.subject);
      if (next == nullptr || next == &threads::current()) {
        diverge("the recording has another thread run here, and this run has no such thread");
      }
      log_.advance();
      threads::switch_to(*next);
      return true;
    }
    case EventKind::signal: {
      siginfo_t info{};
      event.data.copy(reinterpret_cast<char*>(&info), sizeof info);
      log_.advance();
      signals::run_handler(info, static_cast<Delivery>(event.detail));
      return true;
    }
    case EventKind::preempt:
      log_.advance();
      journal::write(event);
      return true;
    case EventKind::inject:
      if (is_order(event)) {
        return false;
      }
      log_.advance();
      journal_injection(event);
      return true;
    case EventKind::hang:
      end_as_hung(static_cast<HangReason>(event.detail));
    default:
      return false;
  }
}

bool LogBackend::next_is(EventKind kind, std::int64_t detail) const {
  const Record* next = log_.peek();
  return next != nullptr && next->event().kind == kind && next->detail == detail;
}

void LogBackend::expect(bool same, const Event& recorded, const Event& replayed) {
  if (!same) [[unlikely]] {
    diverge("it first differs at input " + std::to_string(log_.position() + 1) + ":" +
            describe_divergence(recorded, replayed));
  }
  unrecorded_yields_ = 0;
  log_.advance();
}

void LogBackend::end_of_log() {
  const Ending& ending = log_.header().ending;
  if (ending.how == Ending::How::signalled) {
    const SignalAction by_default{};
    const SignalSet nothing = 0;
    signals::set_action(ending.code, &by_default, nullptr);
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &nothing, nullptr, sizeof nothing);
    sys(SYS_kill, sys(SYS_getpid), ending.code);
  }
  diverge("the recording ends here, and the program goes on");
}

void LogBackend::remark_on_local_answer(std::string_view about) {
  if (!about.empty() && !std::exchange(remarked_, true)) {
    journal::notice(NoticeKind::remark,
                    "the program asked for what the recording lacks, and this machine answered; "
                    "the first was " +
                        std::string(about));
  }
}

}  // namespace halfdone::world
