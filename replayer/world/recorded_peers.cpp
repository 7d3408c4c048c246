#include "replayer/world/recorded_peers.hpp"

#include <utility>

#include "recorder/probe/hash.hpp"

namespace halfdone::world {

using namespace probe;  // NOLINT(google-build-using-namespace)

int error_reported(const Event& event) {
  int error = 0;
  if (event.kind == EventKind::control && event.call == SYS_getsockopt &&
      event.detail == pack(SOL_SOCKET, SO_ERROR) && event.data.size() > sizeof(socklen_t)) {
    event.data.copy(bytes_of(error).data(), sizeof error, sizeof(socklen_t));
  }
  return error;
}

RecordedPeers::Connection* RecordedPeers::find(ResourceId id) {
  const auto found = connections_.find(id);
  return found != connections_.end() ? &found->second : nullptr;
}

long RecordedPeers::connect(model::Socket& socket, const std::string& peer) {
  if (leads_) {
    if (astray_ || script_.empty() || script_.front().kind != EventKind::connect ||
        script_.front().data != peer) {
      host_.lacks("the program makes a connection to " + peer +
                  " that the recording does not have");
    }
    expected_ = script_.front();
  }
  ids_[&socket] = expected_.subject;
  connections_[expected_.subject] = {&socket, expected_.value == -EINPROGRESS};
  if (expected_.value != -EINPROGRESS) {
    expected_.value == 0 ? socket.establish() : socket.fail(0);
  }
  act(socket, EventKind::connect);
  return expected_.value;
}

bool RecordedPeers::is_next(const model::Socket& socket, EventKind kind) const {
  return !astray_ && !script_.empty() && script_.front().kind == kind &&
         script_.front().subject == ids_.at(&socket);
}

void RecordedPeers::act(const model::Socket& socket, EventKind kind) {
  if (leads_ && is_next(socket, kind)) {
    script_.pop_front();
    read_on();
  } else {
    astray_ = leads_;
  }
}

void RecordedPeers::send(model::Socket& socket, Buffers buffers) {
  find(ids_.at(&socket))->is_owed = true;
  const std::string sent = leads_ ? gather(buffers, total_size(buffers)) : std::string();
  for (std::string_view rest = sent; !rest.empty() && !astray_;) {
    const Event next = is_next(socket, EventKind::send) ? script_.front() : Event{};
    const std::string_view wanted =
        next.data.substr(std::min(matched_, next.data.size()), rest.size());
    astray_ = wanted.empty() || !rest.starts_with(wanted);
    rest.remove_prefix(wanted.size());
    if (matched_ += wanted.size(); !astray_ && matched_ == next.data.size()) {
      matched_ = 0;
      act(socket, EventKind::send);
    }
  }
}

void RecordedPeers::close(model::Socket& socket) {
  const ResourceId id = ids_.at(&socket);
  connections_.erase(id);
  act(socket, EventKind::close);
  ids_.erase(&socket);
}

bool RecordedPeers::may_speak(const model::Socket& socket) const {
  const Connection& connection = connections_.at(ids_.at(&socket));
  return connection.coming == 0 && (connection.is_owed || astray_);
}

void RecordedPeers::note_reply(ResourceId id) {
  if (Connection* connection = find(id)) {
    connection->is_owed = false;
  }
}

void RecordedPeers::take_over(Log::Rest rest, Nanoseconds recorded_time, bool prompt) {
  leads_ = true;
  prompt_ = prompt;
  script_ = brief_.address_count > 0 ? rest : Log::Rest();
  recorded_time_ = recorded_time;
  read_on();
  deliver(now_);
}

bool RecordedPeers::is_action(const Event& event) {
  if (event.kind == EventKind::connect) {
    const auto outside = std::span(brief_.addresses).first(brief_.address_count);
    return find(event.subject) == nullptr && std::ranges::any_of(outside, [&](const auto& hash) {
             return hash == mix(0, event.data);
           });
  }
  return ((event.kind == EventKind::send && event.value > 0) || event.kind == EventKind::close ||
          (event.kind == EventKind::control && event.call == SYS_shutdown)) &&
         find(event.subject) != nullptr;
}

void RecordedPeers::read_on() {
  acted_at_ = recorded_time_;
  for (; !script_.empty() && !is_action(script_.front()); script_.pop_front()) {
    read(script_.front());
  }
  prompt_ = false;
  // It could not have sent had it not been connected.
  if (!script_.empty() && script_.front().kind == EventKind::send) {
    find(script_.front().subject)->socket->establish();
  }
}

void RecordedPeers::read(const Event& event) {
  if (event.kind == EventKind::clock && event.subject == CLOCK_MONOTONIC) {
    recorded_time_ = event.value;
  } else if (event.kind == EventKind::poll) {
    for (std::size_t at = 0; at + sizeof(Readiness) <= event.data.size(); at += sizeof(Readiness)) {
      Readiness answer{};
      event.data.copy(bytes_of(answer).data(), sizeof answer, at);
      if (Connection* connection = find(answer.resource)) {
        connection->was_polled = !prompt_ && (answer.events & POLLIN) != 0;
        connection->is_owed = connection->is_owed && !connection->socket->is_connecting();
        connection->socket->establish();
      }
    }
    prompt_ = false;
  } else if (Connection* connection = is_ordered(event.kind) ? find(event.subject) : nullptr) {
    if (const int error = error_reported(event); error != 0) {
      connection->socket->fail(error);
    } else if (event.kind == EventKind::receive && event.detail == 0 && event.value != -EAGAIN &&
               event.value != -EINTR) {
      // A reply that no poll waited for may have been there long before.
      schedule(*connection, {event.subject, event.value, event.data.substr(0, event.value)},
               std::exchange(connection->was_polled, false) ? recorded_time_ - acted_at_ : 0);
    }
  }
}

void RecordedPeers::schedule(Connection& connection, const Reply& reply, Nanoseconds delay) {
  connection.last_due = std::max(connection.last_due, now_ + delay);
  ++connection.coming;
  replies_.emplace(connection.last_due, reply);
}

Nanoseconds RecordedPeers::deliver(Nanoseconds now) {
  now_ = now;
  while (!replies_.empty() && replies_.begin()->first <= now) {
    const Reply reply = replies_.extract(replies_.begin()).mapped();
    if (Connection* connection = find(reply.to)) {
      --connection->coming;
      connection->is_owed = false;
      model::Socket& socket = *connection->socket;
      socket.establish();
      reply.result > 0    ? socket.receive(reply.bytes)
      : reply.result == 0 ? socket.receive_end()
                          : socket.fail(static_cast<int>(-reply.result));
    }
  }
  return replies_.empty() ? kNever : replies_.begin()->first;
}

}  // namespace halfdone::world
