// One co_spawn as a task. `Asio` names the types of Boost.Asio or of standalone Asio.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "halfdone/detail/asio_channel.hpp"
#include "halfdone/detail/task.hpp"

namespace halfdone::detail {

template <typename Asio>
class AsioTask final : public Task, public std::enable_shared_from_this<AsioTask<Asio>> {
 public:
  using Slot = typename Asio::Slot;

  // The task's key is its bottom frame. `slot` is that of its completion handler.
  AsioTask(Origin origin, Slot slot) : Task(std::move(origin)), slot_(slot) {
    become_running();  // so that its first await finds it, which only takes it to its executor
  }

  static AsioTask* running_with(const void* entry) {
    return running != nullptr && running->key() == entry ? static_cast<AsioTask*>(running)
                                                         : nullptr;
  }

  // The running task, if it is starting the operation that it awaits.
  static AsioTask* initiator() { return running == initiator_ ? initiator_ : nullptr; }

  // Lasts while the operation that a task awaits is started. That is the end of its step.
  class Initiation {
   public:
    Initiation(AsioTask& task, Slot task_slot)
        : task_(task.shared_from_this()),
          outer_(std::exchange(initiator_, &task)),
          completions_(task.completions_) {
      if (task_slot.is_connected()) {
        task_slot.template emplace<Relay>(&task);
      }
      task.outgoing_ = {};
      if (!task.has_started_) {
        task.stop_running();
      } else if (probe.gathers_calls()) {
        probe.site(task.stack());
      }
    }
    Initiation(const Initiation&) = delete;
    Initiation& operator=(const Initiation&) = delete;

    ~Initiation() {
      initiator_ = outer_;
      if (task_->has_started_ && task_->completions_ == completions_ && !task_->has_ended()) {
        task_->suspend();
      }
    }

   private:
    std::shared_ptr<AsioTask> task_;
    AsioTask* outer_;
    std::size_t completions_;
  };

  // Stands between the task's slot and its operation's, to see cancellations pass.
  Slot operation_slot() { return operation_signal_.slot(); }

  Message& outgoing() { return outgoing_; }
  bool awaits_channel() const { return channel_call_.is_open(); }

  [[gnu::cold]] static void operation_created(std::string_view kind, const void* object,
                                              std::uintmax_t descriptor, std::string_view name) {
    AsioTask* task = initiator();
    if (task == nullptr || task->id() == 0) {
      return;
    }
    const bool sends = name.starts_with("async_send") || name.starts_with("async_write");
    if (kind == "socket" || kind == "descriptor") {
      probe.task_awaits(task->id(), static_cast<int>(descriptor), sends || name == "async_connect");
    } else if (kind == "channel" && !task->awaits_channel() && probe.gathers_calls()) {
      task->channel_call_.begin(object, task->stack(), sends ? &task->outgoing_ : nullptr);
    }
  }

  // What it awaited is done. Returns false if it is to be parked.
  bool resume() {
    operation_signal_.slot().clear();
    if (initiator_ == this) {
      initiator_ = nullptr;
    }
    // An operation that completes while it is being started, as dispatch may, is no suspension.
    if (!is_stepping_here()) {
      if (ask_to_step() == Permit::parked) {
        return false;
      }
      begin_step();
    }
    has_started_ = true;
    ++completions_;
    return true;
  }

  void end_channel_call(const Message& completion) { channel_call_.end(completion); }

  bool has_started() const { return has_started_; }

  void cancel() override {
    // A slot cannot emit, but it is only the address of its signal's handler.
    if (slot_.has_handler()) {
      (*std::bit_cast<typename Asio::SlotHandler**>(slot_))->call(Asio::CancellationType::terminal);
    }
  }

 private:
  struct Relay {
    explicit Relay(AsioTask* relaying) : task(relaying) {}

    void operator()(typename Asio::CancellationType type) const {
      task->note_cancel();
      task->operation_signal_.emit(type);
    }

    AsioTask* task;
  };

  static inline thread_local AsioTask* initiator_ = nullptr;

  Slot slot_;
  typename Asio::Signal operation_signal_;
  ChannelCall channel_call_;
  Message outgoing_;
  std::size_t completions_ = 0;
  bool has_started_ = false;
};

}  // namespace halfdone::detail
