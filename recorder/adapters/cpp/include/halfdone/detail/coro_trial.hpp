// Runs a trial on coroutines that have a scheduler of the user's, or none.
#pragma once

#include <algorithm>
#include <coroutine>
#include <ctime>
#include <exception>
#include <functional>
#include <memory>
#include <stop_token>
#include <type_traits>
#include <utility>

#include "halfdone/detail/coro_promise.hpp"
#include "halfdone/detail/trial.hpp"

namespace halfdone::detail {

// The coroutine that awaits the call under test.
struct Caller {
  struct Promise {
    Caller get_return_object() { return {std::coroutine_handle<Promise>::from_promise(*this)}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
  using promise_type = Traced<Promise>;

  std::coroutine_handle<> handle;
};

template <typename Factory>
inline constexpr bool kTakesStopToken = std::is_invocable_v<Factory&, std::stop_token>;

template <typename Factory>
decltype(auto) call_factory(Factory& factory, const std::stop_source& source) {
  if constexpr (kTakesStopToken<Factory>) {
    return factory(source.get_token());
  } else {
    return factory();
  }
}

template <typename Factory>
using CoroutineOf =
    decltype(call_factory(std::declval<Factory&>(), std::declval<std::stop_source&>()));

template <typename Factory>
using AwaitedValueOf =
    std::remove_cvref_t<decltype(awaiter_of(std::declval<CoroutineOf<Factory>>()).await_resume())>;

template <typename Factory>
concept TracedFactory =
    (std::is_invocable_v<Factory&> || kTakesStopToken<Factory>) &&
    IsSpecialisationOf<typename std::coroutine_traits<CoroutineOf<Factory>>::promise_type,
                       Traced>::value;

// Reading the clock costs more than a quick turn, so it is read seldom while turns are quick.
class TurnTimer {
 public:
  // How many turns to take before asking again, or none if the trial is overdue.
  int next_turns(const Trial& trial) {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    const timespec last = std::exchange(last_, now);
    if (turns_ == 0 || (now.tv_nsec == last.tv_nsec && now.tv_sec == last.tv_sec)) {
      turns_ = std::clamp(turns_ * kGrowth, 1, kMostTurns);
    } else {
      turns_ = trial.is_overdue() ? 0 : 1;
    }
    return turns_;
  }

 private:
  static constexpr int kGrowth = 8;
  static constexpr int kMostTurns = 64;

  timespec last_{};
  int turns_ = 0;
};

// Either run with a scheduler's turns, or awaited by a coroutine.
class CoroTrial {
 public:
  template <typename Factory, typename Judge>
  CoroTrial(Trial& trial, Factory& factory, Judge& judge, const Task* whole = nullptr)
      : trial_(trial),
        stops_(kTakesStopToken<Factory>),
        make_caller_([this, &factory, &judge] { return make_calls(factory, judge); }),
        task_(std::make_shared<CoroTask>(trial.origin(whole), Cancellation{})) {
    trial.go_unseen_if_possible();
    trial.follow(*task_, [this] { cancel(); });
  }
  CoroTrial(const CoroTrial&) = delete;
  CoroTrial& operator=(const CoroTrial&) = delete;

  ~CoroTrial() {
    const auto destroy = [this] {
      if (caller_) {
        caller_.destroy();
      }
    };
    task_->has_ended() ? destroy() : task_->abandon(destroy);
  }

  template <typename Turn>
  void run(Turn& turn) {
    const auto restore = [outer = std::exchange(CoroTask::under_test, task_.get())](CoroTrial*) {
      CoroTask::under_test = outer;
    };
    const std::unique_ptr<CoroTrial, decltype(restore)> restorer(this, restore);
    if (trial_.is_unseen()) {
      caller_ = make_caller_().handle;
      caller_.resume();
    } else {
      start();
    }
    take_turns(trial_, turn);
    if (!trial_.is_over()) {
      trial_.abandon();
      for (int turns = 0; turns < Trial::kTurnsToUnwind && !task_->has_ended() && turn(); ++turns) {
      }
    }
  }

  bool await_ready() const { return false; }
  void await_resume() const {}

  void await_suspend(std::coroutine_handle<> awaiting) {
    awaiting_ = awaiting;
    start();
  }

 private:
  struct Resume : std::suspend_always {
    explicit Resume(std::coroutine_handle<> handle) : next(handle) {}
    std::coroutine_handle<> await_suspend(std::coroutine_handle<> /*done*/) const { return next; }

    std::coroutine_handle<> next;
  };

  template <typename Turn>
  static void take_turns(Trial& trial, Turn& turn) {
    TurnTimer timer;
    while (int turns = timer.next_turns(trial)) {
      do {
        if (trial.is_over() || !(turn() || trial.let_wait_end())) {
          return;
        }
      } while (--turns > 0);
    }
  }

  template <typename Factory, typename Judge>
  Caller make_calls(Factory& factory, Judge& judge) {
    for (bool afresh = true; afresh;) {
      if constexpr (kTakesStopToken<Factory>) {
        source_ = std::stop_source();
      }
      trial_.begin_call();
      try {
        if constexpr (std::is_void_v<AwaitedValueOf<Factory>>) {
          co_await call_factory(factory, source_);
          afresh = trial_.call_returned(judge());
        } else {
          auto value = co_await call_factory(factory, source_);
          afresh = trial_.call_returned(judge(std::move(value)));
        }
      } catch (...) {
        afresh = trial_.call_threw();
      }
    }
    task_->end(TaskOutcome::returned);
    co_await Resume(awaiting_);
  }

  void start() {
    const std::shared_ptr<CoroTask> task = task_;  // whoever awaits this may destroy it meanwhile
    const auto make_retry = [this] {
      return [this, parked = std::weak_ptr(task_)] {
        if (!parked.expired()) {
          start();
        }
      };
    };
    if (task->may_step(make_retry)) {
      task->take_step([this] { call(); });
    }
  }

  void call() {
    caller_ = make_caller_().handle;
    CoroTask::Transfer::note(caller_.address(), nullptr, task_);
    caller_.resume();
  }

  void cancel() {
    task_->note_cancel();
    if (stops_) {
      std::stop_source(source_).request_stop();  // a copy, since a fresh call may replace it
      return;
    }
    std::shared_ptr(task_)->take_step([this] {
      task_->drop([this] { std::exchange(caller_, nullptr).destroy(); });
      if (trial_.call_raised("its frame was destroyed")) {
        call();
      } else {
        task_->end(TaskOutcome::cancelled);
      }
    });
  }

  Trial& trial_;
  bool stops_;
  std::function<Caller()> make_caller_;
  std::shared_ptr<CoroTask> task_;
  std::stop_source source_{std::nostopstate};
  std::coroutine_handle<> caller_;
  std::coroutine_handle<> awaiting_ = std::noop_coroutine();
};

}  // namespace halfdone::detail
