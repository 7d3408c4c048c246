#pragma once

#include "replayer/world/live_backend.hpp"
#include "replayer/world/staller.hpp"

namespace halfdone::world {

// A live run of a native process. It is not steered: its threads run one at a time, its runtime's
// seeds are the baseline's, and an injection is anchored to a place in a stream or in a task.
class NativeBackend final : public LiveBackend {
 public:
  explicit NativeBackend(Brief& brief) : LiveBackend(brief), staller_(brief, clock()) {}

  Nanoseconds read_clock(clockid_t id) override;
  void observe(const Event& event) override;
  std::optional<Event> next_order(TaskId stepping) override;
  void watch_task(TaskId task, std::uint64_t lineage) override;
  void watch_stack(StackId stack, std::uint64_t site) override;

  void make_trigger() override;
  void watch(const Event& event) override;
  void note(const probe::Call& call, long result) override;
  void note(const probe::Transfer& transfer, long result) override;
  long note(const probe::Poll& /*poll*/, long count) override { return count; }
  [[nodiscard]] bool is_due(const probe::Transfer& transfer, long result) const override {
    return staller_.is_due(transfer, result);
  }
  [[nodiscard]] bool is_due(std::span<const Readiness> answers) const override;
  [[nodiscard]] bool has_interfered() const override {
    return staller_.has_interfered() || LiveBackend::has_interfered();
  }

 private:
  long execute(const probe::Call& call) override;
  long execute(const probe::Transfer& transfer) override;
  long execute(const probe::Poll& poll) override;
  void idle() override;

  // Whether a thread can run, once outside peers have had time to answer.
  bool let_peers_answer(const probe::Outlook& outlook);
  void hand_out_releases();

  Staller staller_;
  std::set<TaskId> released_;
};

}  // namespace halfdone::world
