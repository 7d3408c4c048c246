#pragma once

#include <unordered_map>

#include "recorder/probe/backend.hpp"
#include "replayer/world/log.hpp"

namespace halfdone::world {

// Answers from a recording: this is exact replay. Nothing waits, since the log already says how
// each wait ended and which thread ran meanwhile.
class LogBackend : public probe::Backend {
 public:
  explicit LogBackend(const Brief& brief)
      : log_(brief.log), inspections_(brief.errand.inspections) {}

  [[nodiscard]] bool spins() const { return log_.header().spins; }

  long perform(const probe::Call& call) override;
  long transfer(const probe::Transfer& transfer) override;
  long poll(const probe::Poll& poll) override;
  long wait(WaitTarget target, Nanoseconds timeout) override;
  void yield() override;
  void leave_thread() override;
  long recall(const probe::Input& input, probe::LocalAnswer local) override;
  Nanoseconds read_clock(clockid_t clock) override;
  Nanoseconds peek_clock(clockid_t /*clock*/) override { return 0; }
  void deliver_signals() override;
  void tick() override;
  void observe(const Event& event) override;
  std::optional<Event> next_order(TaskId stepping) override;
  void task_created(TaskId /*task*/, std::uint64_t /*lineage*/) override {}
  void stack_defined(StackId /*stack*/, std::uint64_t /*site*/) override {}
  [[noreturn]] void diverge(std::string_view why) final;
  bool has_outside_peer(int /*accepted*/) override { return false; }
  [[nodiscard]] bool replaying() const override { return true; }
  [[nodiscard]] bool may_inject() const override { return true; }

 protected:
  // Acts out what happened while the program was in this call, up to the call's own event. Returns
  // false if the log has meanwhile stopped leading.
  bool approach(bool yielding = false);
  // As `poll`, but journals nothing.
  long answer(const probe::Poll& poll);
  void count_observation();
  [[nodiscard]] std::uint64_t observed() const { return observed_; }
  Log& log() { return log_; }
  [[nodiscard]] bool leads() const { return leads_; }
  void stop_leading() { leads_ = false; }

 private:
  Event next_call(bool yielding = false);
  // False if the event is a call's own.
  bool act_out(const Event& event);
  [[nodiscard]] bool next_is(EventKind kind, std::int64_t detail) const;
  void expect(bool same, const Event& recorded, const Event& replayed);
  [[noreturn]] void end_of_log();
  void remark_on_local_answer(std::string_view about);

  Log log_;
  const Inspections& inspections_;
  std::uint64_t observed_ = 0;
  std::unordered_map<clockid_t, Nanoseconds> last_readings_;
  std::uint64_t position_at_tick_ = 0;
  unsigned unrecorded_yields_ = 0;
  bool remarked_ = false;
  bool leads_ = true;
};

}  // namespace halfdone::world
