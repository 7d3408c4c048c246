// What the three adapters share: a task's steps and await stack, and the orders that it is given.
#pragma once

#include <pthread.h>
#include <sched.h>

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "halfdone/detail/place.hpp"
#include "halfdone/detail/probe.hpp"

namespace halfdone::detail {

// GCC and Clang both begin a coroutine's frame with these.
struct FrameHeader {
  void (*resume)(void*);
  void (*destroy)(void*);
};

class Task;

// Follows the steps of a call under test, and of the tasks that are part of that call.
class Supervisor {
 public:
  virtual void before_step(Act order) = 0;
  virtual void step_began() = 0;
  virtual void task_ending(const Task& task) = 0;
  // `waiting` is null if the task has ended.
  virtual void step_ended(const Task* waiting, Act order) = 0;

  // Takes stock of the quiet boundaries that were passed, and allows no more.
  virtual void end_quiet() = 0;

  // Steps that are under way, one inside another.
  int depth = 0;
  // How many more boundaries it only counts. An adapter may pass those with Task::step_quietly.
  std::size_t quiet_boundaries = 0;

 protected:
  ~Supervisor() = default;
};

class Task {
 public:
  enum class Permit {
    granted,
    parked,
    overtaken  // a cancellation has taken the step's place
  };

  struct Origin {
    const char* name = nullptr;
    bool cancellable = false;
    // The task that waits for this one. Its await stack continues in this one's.
    const Task* whole = nullptr;
    std::shared_ptr<Supervisor> supervisor = nullptr;
    // What its runtime knows it by.
    const void* key = nullptr;
  };

  // Null outside halfdone, except in assert_cancel_safe. The adapters' fast paths test only this.
  [[gnu::visibility("default"),
    gnu::tls_model("initial-exec")]] static inline thread_local Task* running = nullptr;

  static bool are_followed() { return probe.present || running != nullptr; }

  explicit Task(Origin origin)
      : id_(probe.present ? probe.native_task(origin.name, origin.cancellable) : 0),
        key_(origin.key),
        supervisor_(std::move(origin.supervisor)) {
    if (origin.whole != nullptr) {
      whole_ = origin.whole->id_;
      awaits_ = origin.whole->awaits_;
      inherited_ = awaits_.size();
    }
  }
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;

  TaskId id() const { return id_; }
  const void* key() const { return key_; }
  bool has_ended() const { return ended_; }
  bool was_cancelled() const { return cancelled_; }
  bool is_dropping() const { return dropping_; }
  bool is_stepping_here() const { return stepping_ && pthread_equal(thread_, pthread_self()) != 0; }
  const std::shared_ptr<Supervisor>& supervisor() const { return supervisor_; }
  const std::vector<Await>& awaits() const { return awaits_; }

  // Every await stack of this task starts with this frame.
  void start_stacks_at(const Await& site) {
    awaits_.reserve(kUsualDepth);
    awaits_.assign(1, site);
    inherited_ = 1;
  }

  // Frames that are not `caller` or one of its callers have returned.
  void note_await(const void* caller, const Await& await) {
    while (awaits_.size() > inherited_ && awaits_.back().frame != caller) {
      awaits_.pop_back();
    }
    awaits_.push_back(await);
  }

  // The same for a frame that made the latest await too. Returns false if it did not.
  bool move_await(const void* frame, const char* file, std::uint32_t line) {
    if (awaits_.empty() || awaits_.back().frame != frame) {
      return false;
    }
    awaits_.back().file = file;
    awaits_.back().line = line;
    return true;
  }

  // The runtime's own frames say nothing, and are left out unless there is no other.
  StackId stack() const {
    if (awaits_.empty() || !probe.gathers_calls()) {
      return 0;
    }
    StackId stack = 0;
    for (const Await& await : awaits_) {
      const bool is_last_chance = stack == 0 && &await == &awaits_.back();
      if (is_programs(await) || is_last_chance) {
        stack = probe.code_stack(stack, await.code, await.file, await.line);
      }
    }
    return stack;
  }

  Permit ask_to_step() {
    // What it awaits can finish on this thread before the last step has returned on another.
    while (stepping_) {
      sched_yield();
    }
    const Act order = id_ != 0 ? probe.before_step(id_) : Act::go_on;
    if (order == Act::park) {
      return Permit::parked;
    }
    const std::size_t steps = steps_;
    const Act left = obey(order);
    if (supervisor_) {
      supervisor_->before_step(left);
    }
    return steps == steps_ && !ended_ ? Permit::granted : Permit::overtaken;
  }

  void begin_step() {
    become_running();
    stepping_ = true;
    thread_ = pthread_self();
    ++steps_;
    if (id_ != 0) {
      probe.task_resumed(id_);
    }
    if (supervisor_) {
      supervisor_->step_began();
    }
  }

  void suspend() {
    stop_running();
    Act order = Act::go_on;
    if (id_ != 0) {
      order = probe.after_step(id_, stack(), cancelled_ && probe.has_injected());
    }
    stepping_ = false;
    order = obey(order);
    if (supervisor_) {
      supervisor_->step_ended(this, order);
    }
  }

  void end(TaskOutcome outcome) {
    if (std::exchange(ended_, true)) {
      return;
    }
    if (supervisor_) {
      supervisor_->task_ending(*this);
    }
    stop_running();
    if (id_ != 0) {
      probe.task_ended(id_, outcome);
    }
    if (std::exchange(stepping_, false) && supervisor_) {
      supervisor_->step_ended(nullptr, Act::go_on);
    }
  }

  void end_with_error() { end(cancelled_ ? TaskOutcome::cancelled : TaskOutcome::failed); }

  // The program cancels it, or an injected cancellation has reached it.
  void note_cancel(Canceller canceller = Canceller::task) {
    if (id_ != 0 && !ended_ && !std::exchange(cancel_is_journalled_, false)) {
      const TaskId by = whole_ != 0 ? whole_ : probe.running_task();
      const bool by_no_task = by == 0 && canceller == Canceller::task;
      probe.cancel_requested(id_, by_no_task ? Canceller::callback : canceller, by);
    }
    cancelled_ = true;
  }

  void forget_cancel() { cancelled_ = cancel_is_journalled_ = false; }

  // Calls that end in `destroy` did not return, though no exception is in flight.
  template <typename Destroy>
  void drop(Destroy destroy) {
    const bool outer = std::exchange(dropping_, true);
    destroy();
    dropping_ = outer;
  }

 protected:
  ~Task() = default;

  // By the runtime's own mechanism.
  virtual void cancel() = 0;

  bool may_step_quietly() const { return supervisor_->quiet_boundaries != 0 && !stepping_; }

  // A step of which nobody is told. Returns false if more came of it than a quiet boundary, and
  // then leaves it open as begin_step would.
  template <typename Step>
  bool step_quietly(Step step, pthread_t this_thread) {
    become_running();
    stepping_ = true;
    thread_ = this_thread;
    ++supervisor_->depth;
    step();
    if (supervisor_->quiet_boundaries == 0) [[unlikely]] {
      return false;
    }
    --supervisor_->quiet_boundaries;
    --supervisor_->depth;
    stepping_ = false;
    running = outer_;
    return true;
  }

  void become_running() { outer_ = std::exchange(running, this); }

  void stop_running() {
    for (Task** link = &running; *link != nullptr; link = &(*link)->outer_) {
      if (*link == this) {
        *link = outer_;
        return;
      }
    }
  }

  void forget_awaits() { awaits_.resize(inherited_); }

 private:
  static constexpr std::size_t kUsualDepth = 8;

  // Returns what is left for the supervisor to do.
  Act obey(Act order) {
    if (order == Act::go_on) {
      return order;
    }
    if (order != Act::cancel && !supervisor_) {
      probe.notice(Notice::unfollowed,
                   "a C++ call can be made afresh only through halfdone::restartable");
      return Act::go_on;
    }
    cancel_is_journalled_ = order != Act::repeat;
    if (order == Act::cancel) {
      cancel();
      return Act::go_on;
    }
    return order;
  }

  const TaskId id_;
  const void* const key_;
  TaskId whole_ = 0;
  std::shared_ptr<Supervisor> supervisor_;
  std::vector<Await> awaits_;  // outermost first
  std::size_t inherited_ = 0;
  Task* outer_ = nullptr;
  pthread_t thread_{};
  std::size_t steps_ = 0;
  bool stepping_ = false;
  bool ended_ = false;
  bool cancelled_ = false;
  bool cancel_is_journalled_ = false;
  bool dropping_ = false;
};

// `wake` runs once, on a thread of halfdone's, when the task that was told to park is released.
template <typename Wake>
void park(Wake wake) {
  probe.park([](void* data) { (*std::unique_ptr<Wake>(static_cast<Wake*>(data)))(); },
             new Wake(std::move(wake)));
}

}  // namespace halfdone::detail
