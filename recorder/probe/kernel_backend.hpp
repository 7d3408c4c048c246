#pragma once

#include <string>
#include <unordered_set>

#include "recorder/probe/backend.hpp"
#include "recorder/probe/clock.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/scheduler.hpp"

namespace halfdone::probe {

// Answers from the real system, and journals the answers: this is recording. Each call is tried
// without blocking, and the thread is parked until it is worth trying again.
class KernelBackend : public Backend, protected Pace {
 public:
  long perform(const Call& call) override;
  long transfer(const Transfer& transfer) override;
  long poll(const Poll& poll) override;
  long wait(WaitTarget target, Nanoseconds timeout) override;
  void yield() override;
  void leave_thread() override;
  long recall(const Input& input, LocalAnswer local) override;
  Nanoseconds read_clock(clockid_t clock) override;
  Nanoseconds peek_clock(clockid_t clock) override;
  void deliver_signals() override;
  void tick() override;
  void observe(const Event& event) override;
  std::optional<Event> next_order(TaskId /*stepping*/) override { return std::nullopt; }
  void task_created(TaskId /*task*/, std::uint64_t /*lineage*/) override {}
  void stack_defined(StackId /*stack*/, std::uint64_t /*site*/) override {}
  [[noreturn]] void diverge(std::string_view why) override;
  bool has_outside_peer(int accepted) override;
  [[nodiscard]] bool replaying() const override { return false; }
  [[nodiscard]] bool may_inject() const override { return false; }

 protected:
  // The same calls, before they are journalled.
  virtual long execute(const Call& call);
  virtual long execute(const Transfer& transfer);
  virtual long execute(const Poll& poll);

  virtual void claim_address(const std::string& name);
  [[nodiscard]] bool is_own(std::string_view peer) const;

  Nanoseconds now() override;
  void idle() override;

  template <typename Execute>
  long journalled(const Transfer& transfer, Execute execute) {
    const Pin pin(transfer.resource);
    const long result = execute();
    if (result > 0) {
      transfer.resource->awaiting_reply = transfer.sending() && transfer.resource->is_socket();
    }
    end_call();
    journal_transfer(transfer, result);
    return result;
  }

  template <typename Execute>
  long journalled(const Poll& poll, Execute execute) {
    const Pin pin(poll.poller);
    if (threads::all().size() > 1) {
      scheduler_.yield();
    }
    const long result = execute();
    end_call();
    journal::write(poll.event(result));
    return result;
  }

  static Nanoseconds journalled(clockid_t clock, Nanoseconds time);

  Nanoseconds deadline_after(Nanoseconds timeout);
  // Returns 0 when it is worth trying again, -ETIMEDOUT or -EINTR.
  long park(const Wait& wait, bool restartable);
  static long look(const Poll& poll);
  Scheduler& scheduler() { return scheduler_; }

 private:
  static long attempt(const Transfer& transfer, Buffers buffers);
  long await_resource(const Resource& resource, short events, Nanoseconds& deadline);
  long accept(const Call& call);
  long connect(const Call& call);
  long retry_until_done(const Call& call, WaitTarget target, LocalAnswer attempt);
  long reap(const Call& call);
  void note_endpoint(const Call& call, long result);
  void end_call();
  static bool run_handlers(Delivery delivery);

  Scheduler scheduler_{*this};
  std::unordered_set<std::string> own_addresses_;
  std::uint64_t calls_ = 0;
  std::uint64_t calls_at_tick_ = 0;
  Nanoseconds spinning_since_ = 0;
  bool preempting_ = false;
};

// Plain recording. Being final lets each of its busiest calls be one frame: see wrappers.cpp.
class RecordingBackend final : public KernelBackend {
 public:
  [[gnu::flatten]] long transfer(const Transfer& transfer) override {
    return journalled(transfer, [&] { return KernelBackend::execute(transfer); });
  }
  [[gnu::flatten]] long poll(const Poll& poll) override {
    return journalled(poll, [&] { return KernelBackend::execute(poll); });
  }
  [[gnu::flatten]] void observe(const Event& event) override { journal::write(event); }
  [[gnu::flatten]] Nanoseconds read_clock(clockid_t clock) override {
    return journalled(clock, real_clock(clock));
  }
};

// The back end, where it is that one: calling it by this name needs no virtual call.
inline RecordingBackend* recording = nullptr;

}  // namespace halfdone::probe
