// One call of assert_cancel_safe's factory, cancelled at one boundary or where halfdone says.
#pragma once

#include <algorithm>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "halfdone/cancel_safety.hpp"
#include "halfdone/detail/describe.hpp"
#include "halfdone/detail/task.hpp"

namespace halfdone::detail {

inline constexpr const char* kCallUnderTest = "the_call_under_test";

struct Result {
  std::string text;
  bool is_expected = false;
  bool is_empty = false;  // an empty optional or the like, which is a way to say "cancelled"
};

template <typename T, typename Expected>
Result compare(const T& value, const Expected& expected) {
  Result result{describe(value), static_cast<bool>(value == expected)};
  if constexpr (requires { value.has_value(); }) {
    result.is_empty = !value.has_value();
  }
  return result;
}

inline std::string describe_current_exception() {
  try {
    throw;
  } catch (const std::exception& error) {
    return describe(error.what());
  } catch (...) {
    return "something that is no std::exception";
  }
}

class Trial final : public Supervisor, public std::enable_shared_from_this<Trial> {
 public:
  struct Cut {
    std::size_t boundary = 0;  // from 1, or 0 for none
    bool ready = false;
  };

  enum class Ending { hung, returned, raised, cancelled };

  Trial(const Options& options, const Await& site, Cut cut, bool halfdone_cancels)
      : on_pending_(options.on_pending),
        site_(site),
        cut_(cut),
        halfdone_cancels_(halfdone_cancels) {
    if (!halfdone_cancels) {  // halfdone sees hangs itself, and may move the clock
      deadline_ = std::chrono::steady_clock::now() + options.timeout;
    }
  }

  // An adapter makes a task from this, gives it to `follow`, and calls `begin_call` in its step.
  Task::Origin origin() { return {.name = kCallUnderTest, .supervisor = shared_from_this()}; }

  void follow(Task& task, std::function<void()> cancel) {
    task_ = &task;
    cancel_ = std::move(cancel);
    task.start_stacks_at(site_);
  }

  void begin_call() {
    task_->forget_cancel();
    if (halfdone_cancels_) {
      const StackId stack = probe.code_stack(0, site_.code, site_.file, site_.line);
      call_ = probe.native_call(kCallUnderTest, stack, nullptr, nullptr);
    }
  }

  // These two tell whether to make the call afresh, in the same step.
  bool call_returned(Result result) {
    if (is_cut_ && result.is_empty && !result.is_expected) {
      return call_raised(std::move(result.text));
    }
    end_call(CallOutcome::returned, result.text.c_str());
    result_ = std::move(result);
    return std::exchange(repeats_, false) || finish(Ending::returned);
  }

  // After a cut any error will do: a library may turn the cancellation into one of its own.
  bool call_raised(std::string error) {
    end_call(CallOutcome::raised, nullptr);
    if (halfdone_cancels_ && !is_over_ && std::exchange(is_cut_, false)) {
      is_fresh_ = true;
      return true;
    }
    result_.text = std::move(error);
    return finish(is_cut_ ? Ending::cancelled : Ending::raised);
  }

  bool is_over() const { return is_over_; }
  bool is_overdue() const { return deadline_ && std::chrono::steady_clock::now() > *deadline_; }
  const auto& deadline() const { return deadline_; }

  // For a call that has hung. It may yet end, when its factory and hook are gone.
  void abandon() {
    if (!std::exchange(is_over_, true) && cancel_) {
      cancel_();
    }
  }

  Ending ending() const { return ending_; }
  const Result& result() const { return result_; }
  bool is_fresh() const { return is_fresh_; }
  const std::vector<Await>& boundaries() const { return boundaries_; }
  const std::exception_ptr& hook_error() const { return hook_error_; }

  void before_step(Act order) override {
    repeats_ = repeats_ || order == Act::repeat;
    if (order == Act::restart || (depth_ == 0 && std::exchange(cuts_when_ready_, false))) {
      cut();
    }
  }

  void step_began() override { ++depth_; }

  // A task that starts inside another's step waits along with it, at one boundary.
  void step_ended(const Task* waiting, Act order) override {
    if (waiting != nullptr && !waits_at_) {
      waits_at_ = innermost_of_program(waiting->awaits());
    }
    repeats_ = repeats_ || order == Act::repeat;
    restarts_ = restarts_ || order == Act::restart;
    if (--depth_ > 0 || !waits_at_ || is_over_) {
      return;
    }
    boundaries_.push_back(*std::exchange(waits_at_, std::nullopt));
    const bool is_here = boundaries_.size() == cut_.boundary;
    if (std::exchange(restarts_, false) || (is_here && !cut_.ready)) {
      cut();  // with no hook: what would end the wait is not to be lost on a call that is gone
      return;
    }
    cuts_when_ready_ = is_here;
    let_go_on();
  }

 private:
  static bool is_runtimes(const Await& await) {
    Dl_info library{};
    if (await.file == nullptr) {
      dladdr(await.code, &library);
    }
    const char* path = await.file != nullptr ? await.file : library.dli_fname;
    for (const char* part : {"include/halfdone/", "asio/impl/", "asio/experimental/", "/libkj"}) {
      if (path != nullptr && std::string_view(path).find(part) != std::string_view::npos) {
        return true;
      }
    }
    return false;
  }

  Await innermost_of_program(const std::vector<Await>& awaits) const {
    const auto found = std::find_if_not(awaits.rbegin(), awaits.rend(), is_runtimes);
    return found != awaits.rend() ? *found : site_;
  }

  void cut() {
    if (!is_over_) {
      is_cut_ = true;
      cancel_();
    }
  }

  void let_go_on() {
    try {
      if (on_pending_) {
        on_pending_();
      }
    } catch (...) {
      // Not every runtime survives an exception between two steps.
      hook_error_ = std::current_exception();
      abandon();
    }
  }

  void end_call(CallOutcome outcome, const char* result) {
    if (call_ != 0) {
      probe.native_return(std::exchange(call_, 0), outcome, result);
    }
  }

  bool finish(Ending ending) {
    if (!std::exchange(is_over_, true)) {
      ending_ = ending;
    }
    return false;
  }

  std::function<void()> on_pending_;
  Await site_;
  Cut cut_;
  bool halfdone_cancels_;
  std::optional<std::chrono::steady_clock::time_point> deadline_;

  Task* task_ = nullptr;
  std::function<void()> cancel_;
  CallId call_ = 0;
  int depth_ = 0;
  std::optional<Await> waits_at_;
  std::vector<Await> boundaries_;
  bool cuts_when_ready_ = false;
  bool restarts_ = false;
  bool repeats_ = false;
  bool is_cut_ = false;
  bool is_fresh_ = false;
  bool is_over_ = false;

  Ending ending_ = Ending::hung;
  Result result_;
  std::exception_ptr hook_error_;
};

}  // namespace halfdone::detail
