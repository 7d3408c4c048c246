#pragma once

#include <deque>
#include <optional>

#include "replayer/world/fenced_backend.hpp"
#include "replayer/world/injector.hpp"
#include "replayer/world/log.hpp"
#include "replayer/world/parker.hpp"

namespace halfdone::world {

// Runs against the real system once more. In the target process, the event loop is steered along
// its baseline up to the injection: each turn finds the same resources ready, reads the same
// amounts and sees the same time. Afterwards the run goes its own way on a virtual clock.
class LiveBackend : public FencedBackend {
 public:
  explicit LiveBackend(Brief& brief);

  long poll(const probe::Poll& poll) override;
  long recall(const probe::Input& input, probe::LocalAnswer local) override;
  Nanoseconds read_clock(clockid_t clock) override;
  Nanoseconds peek_clock(clockid_t clock) override;
  void observe(const Event& event) override;
  std::optional<Event> next_order(TaskId stepping) override;
  void task_created(TaskId task, std::uint64_t lineage) final;
  void stack_defined(StackId stack, std::uint64_t site) final;
  bool serve_forks(probe::Chance chance, bool is_possible) override;
  bool takes(probe::Shortcuts shortcut) override;
  [[nodiscard]] bool may_inject() const override { return true; }

  // For a run that has its answers from elsewhere until the trigger interferes.
  // A fork has a trigger of its own, which is told all that has been seen since the start.
  void renew_trigger();
  void expect_no_fork() { may_fork_ = false; }
  virtual void note(const probe::Call& /*call*/, long /*result*/) {}
  virtual void note(const probe::Transfer& transfer, long result);
  // Returns the count that the program gets.
  virtual long note(const probe::Poll& poll, long count);
  // Whether the trigger must be there before the program gets this answer.
  [[nodiscard]] virtual bool is_due(const probe::Transfer& transfer, long result) const;
  [[nodiscard]] virtual bool is_due(std::span<const Readiness> /*answers*/) const { return false; }
  [[nodiscard]] virtual bool has_interfered() const {
    return injector_.has_interfered() || parker_.has_interfered();
  }
  VirtualClock& clock() { return clock_; }

 protected:
  long execute(const probe::Call& call) override;
  long execute(const probe::Transfer& transfer) override;
  long execute(const probe::Poll& poll) override;
  void idle() override;

  virtual void make_trigger();
  virtual void watch(const Event& event);
  virtual void watch_task(TaskId task, std::uint64_t lineage);
  virtual void watch_stack(StackId stack, std::uint64_t site);
  // Shows it to the trigger, and keeps it for those of forks.
  void see(const Event& event);

  [[nodiscard]] bool is_target() const { return baseline_.has_value(); }
  Parker& parker() { return parker_; }
  // Moves at most that many bytes, or with 0 all.
  long execute_part(const probe::Transfer& transfer, std::size_t most);

  // patience.cpp
  void count_turn();
  // Waits until outside peers have been quiet for that long, with the clock standing still.
  bool wait_unnoticed(Nanoseconds quiet);

 private:
  struct Seen {
    enum class What : std::uint8_t { event, task, stack };

    What what;
    EventKind kind;
    std::uint16_t call;
    std::uint32_t subject;
    std::int64_t value;
    std::int64_t detail;
    TaskId running;
  };

  void see(const Seen& seen);
  void show(const Seen& seen);
  void take_role();
  void note_interference();
  long poll_around_holds(const probe::Poll& poll);

  // steering.cpp
  [[nodiscard]] bool is_steered() const;
  const probe::Record* next_turn();
  std::optional<long> steer(const probe::Poll& poll);
  bool await_ready(std::span<const Readiness> wanted);
  std::size_t steer(const probe::Transfer& transfer);

  // patience.cpp
  bool wait_really(Nanoseconds most);
  void skip_to(Nanoseconds deadline);

  VirtualClock clock_;
  Injector injector_;
  Parker parker_;
  std::optional<Log> baseline_;  // only in the target
  bool steering_ = false;
  bool may_fork_ = true;
  std::deque<Seen> seen_;

  Nanoseconds quiet_ = 0;  // real time waited since an outside peer last moved
  bool moved_bytes_ = false;
  Nanoseconds first_timer_wake_ = 0;
  std::uint64_t timer_wakes_ = 0;
  std::uint64_t turns_ = 0;
};

}  // namespace halfdone::world
