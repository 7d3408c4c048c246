#pragma once

#include <optional>

#include "recorder/probe/backend.hpp"
#include "replayer/world/anchor.hpp"

namespace halfdone::world {

// Carries out a Trigger whose cause is hold. The task that acknowledges waits at its gate until the
// worker is parked, and the worker until the acknowledgment has ended or, with none, until the
// program cancels it. Either is released sooner if
// the rest of the program has gone as far as it can.
class Parker {
 public:
  explicit Parker(const Trigger& trigger);

  void task_created(TaskId task, std::uint64_t lineage);
  void stack_defined(StackId stack, std::uint64_t site);
  void observe(const Event& event);

  std::optional<Event> next_order(TaskId stepping);

  // How long a turn may wait, so that a loop with nothing left to do comes back.
  [[nodiscard]] Nanoseconds limit(Nanoseconds timeout) const;
  void after_turn(Nanoseconds timeout, long count);

  [[nodiscard]] bool has_interfered() const {
    return gate_.stage != Stage::running || worker_.stage != Stage::running;
  }
  [[nodiscard]] bool is_holding() const {
    return gate_.stage == Stage::parked || worker_.stage == Stage::parked;
  }
  [[nodiscard]] bool is_exhausted() const { return exhausted_; }

 private:
  enum class Stage : std::uint8_t { running, parked, released };

  struct Held {
    Anchor anchor;
    Stage stage = Stage::running;
  };

  Event move(Held& held, Stage stage);

  const Trigger& trigger_;
  Held worker_;
  Held gate_;
  SiteStacks acknowledgments_;
  std::uint32_t calls_ = 0;
  CallId acknowledgment_ = 0;
  bool has_waited_ = false;  // what the worker is parked for has come

  std::uint32_t turns_ = 0;
  std::uint32_t timer_wakes_ = 0;
  bool exhausted_ = false;
};

}  // namespace halfdone::world
