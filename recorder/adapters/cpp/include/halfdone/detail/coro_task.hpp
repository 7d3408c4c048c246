// C++20 coroutines as tasks. A followed frame's resume and destroy pointers lead here, so this sees
// each step whichever scheduler takes it, and awaiters still get the real handle.
#pragma once

#include <condition_variable>
#include <coroutine>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <utility>

#include "halfdone/detail/task.hpp"

namespace halfdone::detail {

// The steps that were parked on one thread, which halfdone releases from another.
class ParkedSteps {
 public:
  static inline thread_local ParkedSteps* of_this_thread = nullptr;

  void add(std::function<void()> step) {
    ++parked_;
    park([released = released_, step = std::move(step)]() mutable {
      const std::lock_guard lock(released->mutex);
      released->steps.push_back(std::move(step));
      released->added.notify_one();
    });
  }

  bool resume_one() {
    if (parked_ == 0) {
      return false;
    }
    std::unique_lock lock(released_->mutex);
    released_->added.wait(lock, [this] { return !released_->steps.empty(); });
    const std::function<void()> step = std::move(released_->steps.front());
    released_->steps.pop_front();
    --parked_;
    lock.unlock();
    step();
    return true;
  }

 private:
  struct Released {
    std::mutex mutex;
    std::condition_variable added;
    std::deque<std::function<void()>> steps;
  };

  std::shared_ptr<Released> released_ = std::make_shared<Released>();
  std::size_t parked_ = 0;
};

// How the program cancels a task.
struct Cancellation {
  std::function<void()> cancel = nullptr;
  std::stop_token token = {};
};

// For the next coroutine that this thread creates.
inline thread_local Cancellation next_cancellation;

class CoroTask final : public Task {
 public:
  CoroTask(Origin origin, Cancellation cancellation)
      : Task(std::move(origin)),
        cancel_(std::move(cancellation.cancel)),
        on_stop_(std::move(cancellation.token), NoteCancel{this}) {}

  // Where the running step hands over to a frame. One that has not started yet joins the task.
  struct Transfer {
    static thread_local Transfer latest;

    // Apart, since a plain pointer is cheap to clear after each step.
    static inline thread_local const void* latest_callee = nullptr;

    static void note(const void* callee, const void* caller, std::weak_ptr<CoroTask> task) {
      latest_callee = callee;
      latest = {caller, std::move(task)};
    }

    const void* caller = nullptr;
    std::weak_ptr<CoroTask> task = {};
  };

  // The task of the check that runs on this thread, which keeps it alive.
  static inline thread_local CoroTask* under_test = nullptr;

  // Returns false if the step is not to be taken now. If it was parked, what `make_retry` returns
  // is called later.
  template <typename MakeRetry>
  bool may_step(MakeRetry make_retry) {
    Permit permit = ask_to_step();
    while (permit == Permit::parked && ParkedSteps::of_this_thread == nullptr) {
      ParkedSteps here;  // with no scheduler to go back to, the thread waits with it
      here.add([] {});
      here.resume_one();
      permit = ask_to_step();
    }
    if (permit == Permit::parked) {
      ParkedSteps::of_this_thread->add(make_retry());
    }
    return permit == Permit::granted;
  }

  template <typename Step>
  void take_step(Step step) {
    begin_step();
    // An exception may leave a coroutine whose promise rethrows it.
    const auto close = [](CoroTask* task) { task->close_step(); };
    const std::unique_ptr<CoroTask, decltype(close)> closer(this, close);
    step();
  }

  bool is_quiet() const { return this == under_test && may_step_quietly(); }

  template <typename Step>
  void take_quiet_step(Step step) {
    try {
      if (step_quietly(step, home_)) [[likely]] {
        Transfer::latest_callee = nullptr;
        return;
      }
    } catch (...) {
      supervisor()->end_quiet();
      close_step();
      throw;
    }
    close_step();
  }

  // Its first frame is destroyed before it has finished.
  template <typename Destroy>
  void abandon(Destroy destroy) {
    if (!was_cancelled()) {
      note_cancel();
    }
    is_abandoned_ = true;
    if (is_stepping_here()) {
      drop(destroy);
    } else {
      take_step([&] { drop(destroy); });
    }
  }

 private:
  struct NoteCancel {
    void operator()() const {
      if (!task->was_cancelled()) {
        task->note_cancel();
      }
    }

    CoroTask* task;
  };

  void cancel() override {
    note_cancel();
    cancel_();
  }

  void close_step() {
    Transfer::latest_callee = nullptr;
    if (is_abandoned_) {
      end(TaskOutcome::cancelled);
    } else if (!has_ended()) {
      suspend();
    }
  }

  std::function<void()> cancel_;
  const pthread_t home_ = pthread_self();
  bool is_abandoned_ = false;
  std::stop_callback<NoteCancel> on_stop_;
};

inline thread_local CoroTask::Transfer CoroTask::Transfer::latest;

// What is kept for one followed coroutine.
class CoroFrame : public std::enable_shared_from_this<CoroFrame> {
 public:
  CoroFrame(void* address, FrameHeader detours)
      : address_(address),
        own_(std::exchange(*static_cast<FrameHeader*>(address), detours)),
        cancellation_(std::exchange(next_cancellation, {})) {}

  // Out of line, a promise's share of it costs an unfollowed coroutine no registers.
  struct Release {
    [[gnu::noinline]] void operator()(CoroFrame* frame) const { frame->promises_share_.reset(); }
  };

  static std::unique_ptr<CoroFrame, Release> make(void* address, FrameHeader detours) {
    const auto frame = std::make_shared<CoroFrame>(address, detours);
    frame->promises_share_ = frame;
    return std::unique_ptr<CoroFrame, Release>(frame.get());
  }

  void resume() {
    if (task_ && task_->is_quiet()) {
      task_->take_quiet_step([this] { own_.resume(address_); });
    } else {
      resume_aloud();
    }
  }

  void destroy() {
    const auto self = shared_from_this();
    if (is_first_ && !task_->has_ended()) {
      task_->abandon([this] { own_.destroy(address_); });
    } else {
      own_.destroy(address_);
    }
  }

  void note_await(const char* file, std::uint32_t line) {
    if (!has_awaited_ || !task_->move_await(address_, file, line)) {
      push_await(file, line);
    }
  }

  void note_transfer(std::coroutine_handle<> to) const {
    CoroTask::Transfer::note(to.address(), address_, task_);
  }

  void note_exception() { has_failed_ = true; }

  [[gnu::noinline]] void finish() {
    if (is_first_ && has_failed_) {
      task_->end_with_error();
    } else if (is_first_) {
      task_->end(TaskOutcome::returned);
    }
  }

 private:
  [[gnu::noinline]] void resume_aloud() {
    const auto self = shared_from_this();  // the frame may be gone by the end of the step
    if (!task_) {
      join_task();
    }
    const auto make_retry = [this] {
      return [frame = weak_from_this(), resumptions = resumptions_] {
        if (const auto alive = frame.lock(); alive && alive->resumptions_ == resumptions) {
          alive->resume();
        }
      };
    };
    if (task_->is_stepping_here()) {
      run();
    } else if (task_->may_step(make_retry)) {
      task_->take_step([this] { run(); });
    }
  }

  [[gnu::noinline]] void push_await(const char* file, std::uint32_t line) {
    has_awaited_ = true;  // until now, an await at this address was of an earlier frame
    task_->note_await(caller_, {reinterpret_cast<const void*>(own_.resume), file, line, address_});
  }

  void run() {
    ++resumptions_;
    own_.resume(address_);
  }

  void join_task() {
    const CoroTask::Transfer transfer = std::exchange(CoroTask::Transfer::latest, {});
    const void* callee = std::exchange(CoroTask::Transfer::latest_callee, nullptr);
    const std::shared_ptr<CoroTask> callers = callee == address_ ? transfer.task.lock() : nullptr;
    if (callers && !cancellation_.cancel) {
      task_ = callers;
      caller_ = transfer.caller;
      return;
    }
    const Task* parent = Task::running;
    Task::Origin origin{.cancellable = static_cast<bool>(cancellation_.cancel),
                        .whole = callers.get(),
                        .supervisor = parent != nullptr ? parent->supervisor() : nullptr};
    task_ = std::make_shared<CoroTask>(std::move(origin), std::move(cancellation_));
    is_first_ = true;
  }

  std::shared_ptr<CoroFrame> promises_share_;
  void* address_;
  FrameHeader own_;
  Cancellation cancellation_;
  std::shared_ptr<CoroTask> task_;
  const void* caller_ = nullptr;
  std::size_t resumptions_ = 0;
  bool has_awaited_ = false;
  bool is_first_ = false;
  bool has_failed_ = false;
};

}  // namespace halfdone::detail
