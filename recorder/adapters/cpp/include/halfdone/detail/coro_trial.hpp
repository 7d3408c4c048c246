// Runs one trial of assert_cancel_safe on coroutines that have a scheduler of the user's, or none.
#pragma once

#include <coroutine>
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

class CoroTrial {
 public:
  CoroTrial(Trial& trial, bool stops, std::function<Caller(CoroTrial&)> make_caller)
      : trial_(trial),
        stops_(stops),
        make_caller_(std::move(make_caller)),
        task_(std::make_shared<CoroTask>(trial.origin(), Cancellation{})) {
    trial.follow(*task_, [this] { cancel(); });
  }
  CoroTrial(const CoroTrial&) = delete;
  CoroTrial& operator=(const CoroTrial&) = delete;

  ~CoroTrial() {
    if (caller_) {
      caller_.destroy();
    }
    task_->end(TaskOutcome::cancelled);
  }

  void run(const std::function<bool()>& turn) {
    start();
    while (!trial_.is_over() && !trial_.is_overdue() && turn()) {
    }
    if (!trial_.is_over()) {
      trial_.abandon();
      // One that was asked to stop may need turns to. Other work may never run out.
      for (int turns = 0; turns < 1000 && !task_->has_ended() && turn(); ++turns) {
      }
    }
  }

  template <typename Factory, typename Expected>
  static Caller make_calls(CoroTrial& self, Factory& factory, const Expected& expected) {
    for (bool afresh = true; afresh;) {
      self.source_ = std::stop_source();
      self.trial_.begin_call();
      try {
        const auto value = co_await call_factory(factory, self.source_);
        afresh = self.trial_.call_returned(compare(value, expected));
      } catch (...) {
        afresh = self.trial_.call_raised(describe_current_exception());
      }
    }
    self.task_->end(TaskOutcome::returned);
  }

 private:
  void start() {
    if (task_->may_step([this] { start(); })) {
      task_->take_step([this] { call(); });
    }
  }

  void call() {
    caller_ = make_caller_(*this).handle;
    CoroTask::Transfer::latest = {caller_.address(), nullptr, task_};
    caller_.resume();
  }

  void cancel() {
    task_->note_cancel();
    if (stops_) {
      std::stop_source(source_).request_stop();  // a copy, since a fresh call may replace it
      return;
    }
    task_->take_step([this] {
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
  std::function<Caller(CoroTrial&)> make_caller_;
  std::shared_ptr<CoroTask> task_;
  std::stop_source source_;
  std::coroutine_handle<> caller_;
};

}  // namespace halfdone::detail
