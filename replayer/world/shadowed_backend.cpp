#include "replayer/world/shadowed_backend.hpp"

#include <climits>
#include <utility>

#include "recorder/probe/journal.hpp"
#include "replayer/world/model/poller.hpp"

namespace halfdone::world {

using namespace probe;  // NOLINT(google-build-using-namespace)
using model::File;
using model::Socket;

namespace {

bool is_outside(File& file) {
  return file.as<Socket>() != nullptr && file.as<Socket>()->is_outside();
}

bool found_nothing(long result) { return result == -EAGAIN || result == -EINTR; }

void give_up(File& file) {
  file.foreign = true;
  if (File* other = file.other_end()) {
    other->foreign = true;
  }
}

// As sockets.cpp has it in a call's outputs.
std::string_view address_in(std::string_view outputs) {
  socklen_t size = 0;
  outputs.copy(bytes_of(size).data(), sizeof size);
  return outputs.substr(sizeof size, size);
}

long write_regardless(File& file, Buffers buffers) {
  model::Backlog* backlog = file.outgoing();
  const std::size_t capacity = backlog != nullptr ? std::exchange(backlog->capacity, SIZE_MAX) : 0;
  const long result = file.write(buffers);
  if (backlog != nullptr) {
    backlog->capacity = capacity;
  }
  return result;
}

}  // namespace

ShadowedBackend::ShadowedBackend(Brief& brief)
    : LogBackend(brief), brief_(brief), now_(real_clock(CLOCK_MONOTONIC)) {
  simulation = &model_;
  for (Log::Rest rest(log()); !rest.empty(); rest.pop_front()) {
    if (rest.front().kind == EventKind::clock && rest.front().subject == CLOCK_MONOTONIC) {
      now_ = rest.front().value;
      break;
    }
  }
}

int ShadowedBackend::new_descriptor() {
  const int recorded = recorded_numbers_.empty() ? -1 : recorded_numbers_.back();
  recorded_numbers_.resize(recorded_numbers_.empty() ? 0 : recorded_numbers_.size() - 1);
  return resources::stand_in(recorded, true);
}

void ShadowedBackend::expect(File& file, std::string_view of, long recorded, long modelled) {
  if (recorded == modelled || file.foreign) {
    return;
  }
  if (brief_.checks_model && !file.is_exposed) {
    diverge("the model differs from the kernel at input " + std::to_string(log().position()) +
            ": " + std::string(of) + " gave " + std::to_string(recorded) + ", and in the model " +
            std::to_string(modelled));
  }
  give_up(file);
}

long ShadowedBackend::perform(const Call& call) {
  const Pin pin(call.resource);
  long result = LogBackend::perform(call);
  const std::string outputs(text_of(call.outputs));
  Event recorded = call.event(result);
  recorded.data = outputs;
  if (call.kind == EventKind::spawn && result > 0) {
    model_.child_started(result);
  } else if (call.kind == EventKind::reap && !failed(result)) {
    model_.child_ended(reinterpret_cast<const Reaped*>(call.outputs.data())->pid);
  } else if (call.kind == EventKind::open && !failed(result)) {
    result = shadow_open(call, recorded);
  } else if (call.kind == EventKind::control || call.kind == EventKind::connect) {
    shadow_control(call, recorded);
    outputs.copy(call.outputs.data(), outputs.size());
  } else if (call.resource != nullptr && found_nothing(result)) {
    model_.at(call.resource->descriptor).wake(model::kAnyChange);
  }
  note_sides(call);
  return result;
}

long ShadowedBackend::shadow_open(const Call& call, const Event& recorded) {
  const bool accepts = call.resource != nullptr;
  auto* pair =
      accepts || call.outputs.empty() ? nullptr : reinterpret_cast<int*>(call.outputs.data());
  recorded_numbers_ = pair != nullptr ? std::vector{pair[1], pair[0]}
                                      : std::vector{static_cast<int>(recorded.value)};
  const long made = model_.run(call.syscall);
  if (pair != nullptr) {
    for (int& number : std::span(pair, failed(made) ? 2 : 0)) {
      number = new_descriptor();
    }
    return 0;
  }
  recorded.data.copy(call.outputs.data(), recorded.data.size());
  if (accepts && failed(made)) {
    give_up(model_.at(call.resource->descriptor));  // its clients are outside
  } else if (File* client = accepts ? model_.at(static_cast<int>(made)).other_end() : nullptr;
             client != nullptr && !client->foreign) {
    client->as<Socket>()->rename(address_in(recorded.data));
  }
  return failed(made) ? new_descriptor() : made;
}

void ShadowedBackend::shadow_control(const Call& call, const Event& recorded) {
  const long number = call.syscall.number;
  const bool changes = number == SYS_setsockopt || number == SYS_bind || number == SYS_listen ||
                       number == SYS_shutdown || number == SYS_connect;
  // The model knows no permissions, and no other process's ports.
  if (call.refusal != 0 ||
      (changes && failed(recorded.value) && number != SYS_connect && number != SYS_shutdown)) {
    return;
  }
  peers_.expect_connect(recorded);
  const long modelled = model_.run(call.syscall);
  if (call.resource == nullptr || (modelled == model::kLacking && !changes)) {
    return;
  }
  File& file = model_.at(call.resource->descriptor);
  Socket* socket = file.as<Socket>();
  if (modelled == model::kLacking) {
    give_up(file);
  } else if (socket != nullptr && number == SYS_getsockname && recorded.value == 0) {
    socket->rename(address_in(recorded.data));
  } else if (is_outside(file) && error_reported(recorded) != 0) {
    socket->fail(0);
  } else if (!is_outside(file) && recorded.value != -ENOENT) {
    expect(file, "system call " + std::to_string(number), recorded.value, modelled);
  }
}

void ShadowedBackend::note_sides(const Call& call) {
  if (call.resource != nullptr && call.resource->is_socket() && call.resource->descriptor >= 0) {
    File& file = model_.at(call.resource->descriptor);
    call.resource->outside = file.foreign || is_outside(file);
    call.resource->listening = !file.foreign && file.as<Socket>()->is_listening();
  }
}

long ShadowedBackend::transfer(const Transfer& transfer) {
  const Pin pin(transfer.resource);
  return follow(transfer, send_ahead(transfer));
}

bool ShadowedBackend::send_ahead(const Transfer& transfer) {
  File& file = model_.at(transfer.resource->descriptor);
  return transfer.sending() && threads::all().size() > 1 && transfer.message == nullptr &&
         !file.foreign && file.other_end() != nullptr && transfer.may_block() &&
         write_regardless(file, transfer.buffers) > 0;
}

long ShadowedBackend::follow(const Transfer& transfer, bool sent_ahead) {
  const long result = LogBackend::transfer(transfer);
  File& file = model_.at(transfer.resource->descriptor);
  if (result > 0) {
    transfer.resource->awaiting_reply = transfer.sending() && transfer.resource->is_socket();
  }
  if ((transfer.flags & MSG_OOB) != 0 ||
      (transfer.sending() && transfer.message != nullptr && transfer.message->msg_controllen > 0) ||
      (sent_ahead && used_size(transfer.buffers, result) != total_size(transfer.buffers))) {
    give_up(file);
  }
  if (is_outside(file) && result > 0) {
    file.as<Socket>()->establish();
  }
  if (!file.foreign && !sent_ahead) {
    transfer.sending() ? shadow_send(file, transfer, result)
                       : shadow_receive(file, transfer, result);
  }
  // The kernel had no more to give, so it would have told of what the model has already.
  if (used_size(transfer.buffers, result) < total_size(transfer.buffers)) {
    file.wake(transfer.sending() ? model::kWritable : model::kReadable);
  }
  return result;
}

void ShadowedBackend::shadow_send(File& file, const Transfer& transfer, long result) {
  if (is_outside(file) && failed(result) && !found_nothing(result)) {
    file.as<Socket>()->fail(0);
  } else if (!found_nothing(result)) {
    const auto part =
        slice(transfer.buffers, 0, result > 0 ? result : total_size(transfer.buffers));
    expect(file, "a send", result, write_regardless(file, part));
  }
  model::Backlog* backlog = file.outgoing();
  if (backlog != nullptr && backlog->size() > 0 && file.sort() == File::Sort::socket &&
      used_size(transfer.buffers, result) < total_size(transfer.buffers)) {
    backlog->capacity = backlog->size();
  }
}

void ShadowedBackend::shadow_receive(File& file, const Transfer& transfer, long result) {
  if (found_nothing(result) || total_size(transfer.buffers) == 0) {
    return;
  }
  if (is_outside(file)) {
    peers_.note_reply(transfer.resource->id);
    if (result <= 0) {
      result == 0 ? file.as<Socket>()->receive_end() : file.as<Socket>()->fail(0);
    }
    return;
  }
  await_timer(file);
  std::string bytes(result > 0 ? result : 1, '\0');
  const iovec buffer{bytes.data(), bytes.size()};
  expect(file, "a receive", result, file.read({&buffer, 1}, transfer.flags));
  if (result > 0 && file.as<model::Timer>() == nullptr) {
    expect(file, "comparing what was received", 0, bytes.compare(gather(transfer.buffers, result)));
  }
}

void ShadowedBackend::await_timer(File& file) {
  const auto* timer = file.as<model::Timer>();
  if (timer != nullptr && timer->next_change() != kNever) {
    pass_to(now_ + timer->next_change() - model_.elapsed());
  }
}

long ShadowedBackend::poll(const Poll& poll) {
  const Pin pin(poll.poller);
  const long count = follow(poll, deadline_after(poll.timeout));
  journal::write(poll.event(count));
  return count;
}

long ShadowedBackend::follow(const Poll& poll, Nanoseconds deadline) {
  const long count = answer(poll);
  for (const Readiness& one : poll.ready.first(std::max(count, 0L))) {
    shadow_readiness(poll, one);
  }
  if (count == 0 && deadline != kNever) {
    pass_to(deadline);
  }
  return count;
}

void ShadowedBackend::shadow_readiness(const Poll& poll, const Readiness& answer) {
  const probe::Resource* resource = resources::by_id(answer.resource);
  if (resource == nullptr) {
    return;
  }
  File& file = model_.at(resource->descriptor);
  const std::uint32_t events = answer.events & USHRT_MAX;
  await_timer(file);
  if (model::Backlog* backlog = (events & POLLOUT) != 0 ? file.outgoing() : nullptr) {
    backlog->capacity = std::max(backlog->capacity, backlog->size() + PIPE_BUF);
  }
  Socket* socket = file.as<Socket>();
  if (is_outside(file)) {
    if (socket->is_connecting()) {
      peers_.note_reply(resource->id);
    }
    socket->establish();
  } else if (socket != nullptr && socket->is_listening() && file.events() == 0) {
    give_up(file);
  } else if (file.as<model::Poller>() == nullptr) {
    const std::uint32_t compared = events & (POLLIN | POLLOUT | POLLRDHUP | POLLHUP | POLLERR);
    expect(file, "a poll", compared, file.events() & compared);
  }
  const std::size_t place = answer.events >> kWatchShift;
  if (auto* poller = poll.poller != nullptr && place < resource->watches.size()
                         ? model_.at(poll.poller->descriptor).as<model::Poller>()
                         : nullptr) {
    poller->report(file, resource->watches[place].descriptor);
  }
}

long ShadowedBackend::wait(WaitTarget target, Nanoseconds timeout) {
  const Nanoseconds deadline = deadline_after(timeout);
  const long result = LogBackend::wait(target, timeout);
  if (result == -ETIMEDOUT && deadline != kNever) {
    pass_to(deadline);
  }
  return result;
}

void ShadowedBackend::pass_to(Nanoseconds time) {
  if (time > now_) {
    model_.pass(time - std::exchange(now_, time));
  }
}

Nanoseconds ShadowedBackend::read_clock(clockid_t clock) {
  const Nanoseconds reading = LogBackend::read_clock(clock);
  if (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE) {
    pass_to(reading);
    now_ = clock == CLOCK_MONOTONIC ? reading : now_;
  } else {
    ahead_[clock] = reading - now_;
  }
  return reading;
}

Nanoseconds ShadowedBackend::ahead_of_monotonic(clockid_t clock) {
  const auto [ahead, is_new] = ahead_.try_emplace(clock);
  if (is_new && !is_monotonic(clock)) {
    ahead->second = real_clock(clock) - now_;
  }
  return ahead->second;
}

}  // namespace halfdone::world
