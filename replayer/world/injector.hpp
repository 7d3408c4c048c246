#pragma once

#include <optional>
#include <unordered_map>

#include "replayer/world/anchor.hpp"
#include "replayer/world/holds.hpp"
#include "replayer/world/virtual_clock.hpp"

namespace halfdone::world {

// Carries out a Trigger that cancels. It needs only a clock to move and answers to withhold, so it
// can stand above any back end that goes on after a change.
class Injector {
 public:
  Injector(const Trigger& trigger, VirtualClock& clock);

  void task_created(TaskId task, std::uint64_t lineage);
  void stack_defined(StackId stack, std::uint64_t site);
  void observe(const Event& event);

  std::optional<Event> next_order(TaskId stepping);
  // Whether this turn must not wait: a part has been delivered and the program is done with it.
  [[nodiscard]] bool is_impatient() const { return phase_ == Phase::draining || jump_next_ != 0; }
  // Whether the loop must come round for an order.
  [[nodiscard]] bool has_order() const { return cancel_next_ != 0; }
  void before_poll(const probe::Poll& poll);
  // Returns the count that the program gets.
  long after_poll(const probe::Poll& poll, long count);

  // How many bytes of a transfer to let through at most, or 0 for all.
  [[nodiscard]] std::size_t limit(const probe::Transfer& transfer) const;
  void after_transfer(const probe::Transfer& transfer, long result);

  // Whether the run has left its baseline on purpose.
  [[nodiscard]] bool has_interfered() const { return phase_ >= Phase::draining; }
  Holds& holds() { return holds_; }
  // When what arrives late is let through even though the program has sent nothing.
  [[nodiscard]] Nanoseconds hold_until() const { return hold_until_; }

 private:
  enum class Phase : std::uint8_t { seeking, counting, draining, done };

  struct Timer {
    TaskId owner;
    Nanoseconds deadline;
    bool sleep;
  };

  void fire();
  void jump(TimerId deadline, std::int64_t flags);
  [[nodiscard]] TimerId next_deadline(TaskId task, TimerId set_after) const;
  void plan_second_landing(TaskId task);
  [[nodiscard]] bool is_cut(const probe::Transfer& transfer) const;
  [[nodiscard]] bool on_loop() const;
  void note_anchor();

  const Trigger& trigger_;
  VirtualClock& clock_;
  Holds holds_;
  Phase phase_ = Phase::seeking;

  Anchor anchor_;
  ThreadId thread_ = 0;
  bool task_ended_ = false;
  SiteStacks call_stacks_;
  CallId open_call_ = 0;
  std::uint32_t turns_ = 0;
  std::uint32_t transfers_ = 0;

  std::unordered_map<TimerId, Timer> timers_;  // armed, and set before the injection
  std::uint32_t timers_of_task_ = 0;
  TimerId deadline_timer_ = 0;

  TaskId cancel_next_ = 0;
  TimerId jump_next_ = 0;
  bool landed_ = false;
  std::uint32_t cleanups_ = 0;
  Nanoseconds hold_until_ = 0;
};

}  // namespace halfdone::world
