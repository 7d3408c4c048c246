#pragma once

#include <set>
#include <utility>

#include "recorder/probe/backend.hpp"
#include "replayer/world/anchor.hpp"
#include "replayer/world/brief.hpp"
#include "replayer/world/virtual_clock.hpp"

namespace halfdone::world {

// Carries out a deadline or a cancel in a native process, whose timers and turns nobody reports.
//
// It holds one thing up: a transfer, a task or a sleep. Whenever all threads then wait, the clock
// goes to the next time that one of them waits for. A runtime may take several such steps to reach
// one deadline, so the deadline has landed only when the program's own code next does something.
class Staller {
 public:
  Staller(Brief& brief, VirtualClock& clock);

  void task_created(TaskId task, std::uint64_t lineage) { anchor_.task_created(task, lineage); }
  void stack_defined(StackId stack, std::uint64_t site);
  void observe(const Event& event);

  // Before a task's step or, with 0, just after it has suspended.
  std::optional<Event> next_order(TaskId stepping);
  // The task that it parked, once that is to go on.
  TaskId take_release() { return std::exchange(released_, 0); }

  // Whether a transfer with this result would reach what is to be held.
  [[nodiscard]] bool is_due(const probe::Transfer& transfer, long result) const {
    return is_at(transfer) && moved_ + std::max(result, 0L) >= stall_.offset;
  }
  // Returns how many bytes to let through at most, or 0 for all.
  std::size_t before_transfer(const probe::Transfer& transfer);
  void after_transfer(const probe::Transfer& transfer, long result);
  void after_connect(probe::Resource& socket);
  // The stream whose end must not be seen yet: tokio would take the bytes before it to be there for
  // good, and spin once they are held.
  [[nodiscard]] ResourceId unended() const {
    return phase_ == Phase::seeking && stall_.of == Stall::Of::receive ? stall_.resource : 0;
  }
  // How far ahead to make this clock reading, which draws out the sleep that is made from it.
  Nanoseconds take_lead() { return std::exchange(lead_, 0); }

  [[nodiscard]] bool is_holding() const {
    return phase_ == Phase::holding || phase_ == Phase::landed;
  }
  [[nodiscard]] bool has_interfered() const { return phase_ != Phase::seeking; }
  // All threads wait, and the first of them until `deadline`.
  void pass_time(Nanoseconds deadline);

 private:
  enum class Phase : std::uint8_t { seeking, holding, landed, over };

  [[nodiscard]] bool is_at(const probe::Transfer& transfer) const;
  [[nodiscard]] bool awaits_request(const probe::Transfer& transfer) const;
  void hold(TaskId task);
  void hold(probe::Resource& resource);
  void draw_out(TimerId sleep);
  void react(std::uint64_t signature);
  void land();
  void release();

  Brief& brief_;
  const Trigger& trigger_;
  const Stall& stall_;
  VirtualClock& clock_;
  Phase phase_ = Phase::seeking;

  Anchor anchor_;
  SiteStacks sleep_stacks_;
  std::uint32_t sleeps_ = 0;
  SiteStacks call_stacks_;
  CallId open_call_ = 0;
  TaskId caller_ = 0;
  std::uint64_t moved_ = 0;
  std::uint64_t asked_ = 0;  // bytes sent, where a reply is to be held
  Event last_site_;
  TaskId last_suspended_ = 0;

  TaskId task_ = 0;
  Stalled stalled_;
  Nanoseconds began_ = 0;
  Nanoseconds first_step_ = probe::kNever;
  Nanoseconds landed_ = 0;
  Nanoseconds lead_ = 0;
  unsigned silent_steps_ = 0;  // of the clock, since the program last did something
  unsigned steps_ = 0;
  unsigned spins_ = 0;
  unsigned retries_ = 0;
  std::set<std::uint64_t> reactions_;
  TaskId released_ = 0;
};

}  // namespace halfdone::world
