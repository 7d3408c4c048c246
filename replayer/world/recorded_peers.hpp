#pragma once

#include <map>
#include <set>

#include "replayer/world/log.hpp"
#include "replayer/world/model/model.hpp"

namespace halfdone::world {

// Outside peers, as far as a log shows them.
//
// What one connection is told may depend on what was sent on another, so all of them follow one
// script. A reply comes once the program has done all that preceded it, in the same order, and
// takes as long as it took. After anything else no more replies are known. The program may still
// end, but not wait for one.
class RecordedPeers final : public model::Outside {
 public:
  RecordedPeers(model::Host& host, const Brief& brief) : host_(host), brief_(brief) {}

  long connect(model::Socket& socket, const std::string& peer) override;
  void send(model::Socket& socket, probe::Buffers buffers) override;
  void shut_down(model::Socket& socket) override { act(socket, EventKind::control); }
  void close(model::Socket& socket) override;
  [[nodiscard]] bool may_speak(const model::Socket& socket) const override;

  // While the log leads.
  void expect_connect(const Event& recorded) { expected_ = recorded; }
  void note_reply(ResourceId id);

  // With `prompt`, what the log's next poll found is there at once, as in a steered run.
  void take_over(Log::Rest rest, Nanoseconds recorded_time, bool prompt);
  // Returns when the next reply is due.
  Nanoseconds deliver(Nanoseconds now);
  [[nodiscard]] bool is_connected() const { return !connections_.empty(); }

 private:
  struct Connection {
    model::Socket* socket;
    bool is_owed = true;  // an answer, or the outcome of connecting
    bool was_polled = false;
    std::size_t coming = 0;  // replies
    Nanoseconds last_due = 0;
  };

  struct Reply {
    ResourceId to;
    long result;
    std::string_view bytes;
  };

  Connection* find(ResourceId id);
  [[nodiscard]] bool is_next(const model::Socket& socket, EventKind kind) const;
  [[nodiscard]] bool is_action(const Event& event);
  void act(const model::Socket& socket, EventKind kind);
  void read_on();
  void read(const Event& event);
  void schedule(Connection& connection, const Reply& reply, Nanoseconds delay);

  model::Host& host_;
  const Brief& brief_;
  std::map<ResourceId, Connection> connections_;
  std::map<const model::Socket*, ResourceId> ids_;
  Event expected_;

  bool leads_ = false;
  bool astray_ = false;
  bool prompt_ = false;
  Log::Rest script_;         // from the program's next action on
  std::size_t matched_ = 0;  // bytes of that, if it is a send
  Nanoseconds recorded_time_ = 0;
  Nanoseconds acted_at_ = 0;  // in recorded time
  Nanoseconds now_ = 0;
  std::multimap<Nanoseconds, Reply> replies_;
};

// The error that this event reports, if it asked a socket for SO_ERROR.
int error_reported(const Event& event);

}  // namespace halfdone::world
