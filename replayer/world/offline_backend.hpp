#pragma once

#include "replayer/world/live_backend.hpp"
#include "replayer/world/shadowed_backend.hpp"

namespace halfdone::world {

// An injected run that needs no server. It is an exact replay until the trigger interferes. Then it
// is a live run whose kernel is the model, so the two kinds of run inject, pass time and see hangs
// with the same code. It ends, with a notice of divergence, where the model has no answer.
class OfflineBackend final : public ShadowedBackend {
 public:
  OfflineBackend(Brief& brief, LiveBackend& live, bool is_native);

  long perform(const probe::Call& call) override;
  long transfer(const probe::Transfer& transfer) override;
  long poll(const probe::Poll& poll) override;
  long wait(WaitTarget target, Nanoseconds timeout) override;
  void yield() override;
  void leave_thread() override;
  long recall(const probe::Input& input, probe::LocalAnswer local) override;
  Nanoseconds read_clock(clockid_t clock) override;
  Nanoseconds peek_clock(clockid_t clock) override;
  void deliver_signals() override;
  void tick() override;
  void observe(const Event& event) override;
  std::optional<Event> next_order(TaskId stepping) override;
  void task_created(TaskId task, std::uint64_t lineage) override;
  void stack_defined(StackId stack, std::uint64_t site) override;
  bool has_outside_peer(int accepted) override { return model().at(accepted).foreign; }
  bool takes(probe::Shortcuts shortcut) override { return !leads() && live_.takes(shortcut); }
  [[nodiscard]] bool replaying() const override { return leads(); }

 private:
  void lacks(const std::string& what) override;
  void raise_broken_pipe() override;
  void before_hang() override;

  // Whether the log answers this call.
  bool is_replayed(bool yielding = false);
  void mind_point();
  void catch_up();
  void mind_trigger();
  void take_over();
  long perform_modelled(const probe::Call& call);
  [[nodiscard]] Nanoseconds time_left(Nanoseconds deadline) const;

  LiveBackend& live_;
  bool is_native_;
  bool is_past_point_ = false;
  std::map<std::pair<ResourceId, EventKind>, long> moved_;
};

}  // namespace halfdone::world
