#include "recorder/probe/backend.hpp"

#include <utility>

#include "recorder/probe/busy.hpp"
#include "recorder/probe/hash.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/simulation.hpp"

namespace halfdone::probe {
namespace {

void journal_wait(const Thread& thread) {
  Event event{.kind = EventKind::threadWait,
              .subject = thread.id,
              .detail = static_cast<std::int64_t>(thread.wait->target)};
  for (const Thread* other : threads::all()) {
    if (thread.futex != nullptr && other->clear_on_exit == thread.futex) {
      event.detail = static_cast<std::int64_t>(WaitTarget::thread);
      event.value = other->id;
    }
  }
  std::vector<Readiness> awaited;
  for (const pollfd& entry : thread.wait->descriptors) {
    const Resource* direct = resources::find(entry.fd);
    if (direct != nullptr && direct->type != ResourceType::poller) {
      awaited.push_back({direct->id, static_cast<std::uint32_t>(entry.events)});
    }
  }
  event.data = {reinterpret_cast<const char*>(awaited.data()), awaited.size() * sizeof(Readiness)};
  journal::write(event);
}

}  // namespace

std::int64_t Input::full_key() const { return static_cast<std::int64_t>(mix(key, call)); }

void journal_transfer(const Transfer& transfer, long result) {
  journal::write({.kind = transfer.kind,
                  .subject = transfer.resource->id,
                  .value = result,
                  .detail = transfer.flags & MSG_PEEK,
                  .data = failed(result) ? std::string_view() : text_of(transfer.outputs)},
                 transfer.buffers, used_size(transfer.buffers, result));
}

void journal_input(const Input& input, long result) {
  journal::write({.kind = input.kind,
                  .call = static_cast<std::uint16_t>(input.call),
                  .subject = input.subject,
                  .value = result,
                  .detail = input.full_key(),
                  .data = failed(result) ? std::string_view() : text_of(input.outputs)},
                 input.buffers, used_size(input.buffers, result));
}

void observe(const Event& event) {
  const BusyScope busy;
  backend->observe(event);
}

bool takes(Shortcuts shortcut) {
  const BusyScope busy;
  return backend->recall({.call = kTakesShortcut, .key = shortcut},
                         [&]() -> long { return backend->takes(shortcut); }) == 1;
}

void journal_injection(const Event& event) {
  const auto cause = static_cast<Cause>(event.call);
  has_injected = true;
  injection_landing = injection_landing || (cause != Cause::hold && (event.detail & kRepeats) == 0);
  parked_task = cause == Cause::hold && (event.detail & kReleases) == 0 ? event.subject : 0;
  clock_jump = {};
  if (cause == Cause::deadline) {
    clock_jump = {event.subject, 0, event.value, (event.detail & kHoldsSleeps) != 0};
    event.data.copy(bytes_of(clock_jump.deadline).data(), sizeof(TimerId));
  }
  journal::write(event);
}

void end_as_hung(HangReason reason) {
  // The adapter's work may itself wait for ever, and so come here again.
  static bool ending = false;
  if (simulation != nullptr && !ending) {
    simulation->before_hang();
  }
  if (!std::exchange(ending, true)) {
    journal::write({.kind = EventKind::hang, .detail = static_cast<std::int64_t>(reason)});
    for (const Thread* thread : threads::all()) {
      if (thread->wait != nullptr) {
        journal_wait(*thread);
      }
    }
    if (describe_hang != nullptr && threads::current().state != ThreadState::ended) {
      threads::current().unlogged = true;
      describe_hang();
    }
  }
  sys(SYS_exit_group, kHungStatus);
  __builtin_unreachable();
}

}  // namespace halfdone::probe
