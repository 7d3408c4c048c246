#pragma once

#include "replayer/world/log_backend.hpp"
#include "replayer/world/recorded_peers.hpp"

namespace halfdone::world {

// An exact replay, with the model kept in the state that the kernel was in. The model may be ahead
// of the log, since a kernel may be slow, but what the log has it must have too. Where it has not,
// that file is no longer modelled; or, if the brief asks for a check, the replay ends.
class ShadowedBackend : public LogBackend, protected model::Host {
 public:
  explicit ShadowedBackend(Brief& brief);

  long perform(const probe::Call& call) override;
  long transfer(const probe::Transfer& transfer) override;
  long poll(const probe::Poll& poll) override;
  long wait(WaitTarget target, Nanoseconds timeout) override;
  Nanoseconds read_clock(clockid_t clock) override;
  Nanoseconds peek_clock(clockid_t clock) override { return now_ + ahead_of_monotonic(clock); }

 protected:
  int new_descriptor() override;
  void lacks(const std::string& /*what*/) override {}
  void raise_broken_pipe() override {}
  void before_hang() override {}
  Nanoseconds let_peers_act(Nanoseconds now) override { return peers_.deliver(now); }

  // Other threads read what a blocking send gives them before the log has that send. Returns
  // whether it was one.
  bool send_ahead(const probe::Transfer& transfer);
  long follow(const probe::Transfer& transfer, bool sent_ahead);
  // These journal nothing.
  long follow(const probe::Poll& poll, Nanoseconds deadline);
  void note_sides(const probe::Call& call);
  void pass_to(Nanoseconds time);

  [[nodiscard]] Nanoseconds now() const { return now_; }
  Nanoseconds deadline_after(Nanoseconds timeout) const {
    return timeout < 0 ? probe::kNever : now_ + timeout;
  }
  Nanoseconds ahead_of_monotonic(clockid_t clock);
  Brief& brief() { return brief_; }
  RecordedPeers& peers() { return peers_; }
  model::Model& model() { return model_; }

 private:
  long shadow_open(const probe::Call& call, const Event& recorded);
  void shadow_control(const probe::Call& call, const Event& recorded);
  void shadow_send(model::File& file, const probe::Transfer& transfer, long result);
  void shadow_receive(model::File& file, const probe::Transfer& transfer, long result);
  void shadow_readiness(const probe::Poll& poll, const Readiness& answer);
  void await_timer(model::File& file);
  void expect(model::File& file, std::string_view of, long recorded, long modelled);

  Brief& brief_;
  RecordedPeers peers_{*this, brief_};
  model::Model model_{*this, peers_};
  std::vector<int> recorded_numbers_;  // for the descriptors that the model is about to make
  Nanoseconds now_;                    // as nearly as the program's monotonic clock is known
  std::unordered_map<clockid_t, Nanoseconds> ahead_;
};

}  // namespace halfdone::world
