// One call that can be made afresh, cancelled at one boundary or where halfdone says.
#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "halfdone/cancel_safety.hpp"
#include "halfdone/detail/describe.hpp"
#include "halfdone/detail/place.hpp"
#include "halfdone/detail/task.hpp"

namespace halfdone::detail {

template <typename, template <typename...> class>
struct IsSpecialisationOf : std::false_type {};
template <template <typename...> class Template, typename... Arguments>
struct IsSpecialisationOf<Template<Arguments...>, Template> : std::true_type {};

struct Result {
  std::string text;
  bool is_expected = false;
  bool is_empty = false;  // an empty optional or the like, which is a way to say "cancelled"
};

template <typename T>
Result result_of(const T& value, bool is_expected) {
  // Only a failure's message and halfdone read the text.
  Result result{is_expected && !probe.present ? "" : describe(value), is_expected};
  if constexpr (requires { value.has_value(); }) {
    result.is_empty = !value.has_value();
  }
  return result;
}

class Trial final : public Supervisor, public std::enable_shared_from_this<Trial> {
 public:
  struct Cut {
    std::size_t boundary = 0;  // from 1, or 0 for none
    bool ready = false;
    bool needs_places = true;  // or else an uncut call may run unseen
  };

  enum class Ending { hung, returned, raised, cancelled };

  // A call that has hung should unwind while what it refers to is there. Other work may never end.
  static constexpr int kTurnsToUnwind = 1000;

  // halfdone cancels it, and sees any hang.
  Trial(const char* name, const Await& site, const Options& options)
      : name_(name), on_pending_(options.on_pending), site_(site), halfdone_cancels_(true) {
    const std::string source = describe_place(site);
    probe.declare(Role::restartable, name, "", "", "", source.c_str());
  }

  Trial(const char* name, const Await& site, const Options& options, Cut cut)
      : name_(name),
        on_pending_(options.on_pending),
        site_(site),
        cut_(cut),
        deadline_(std::chrono::steady_clock::now() + options.timeout) {}

  static std::shared_ptr<Trial> restartable(const char* name, const Await& site) {
    return std::make_shared<Trial>(name, site, Options{});
  }

  // An adapter makes a task from this, gives it to `follow`, and calls `begin_call` in its step.
  Task::Origin origin(const Task* whole = nullptr) {
    return {.name = name_, .whole = whole, .supervisor = shared_from_this()};
  }

  void follow(Task& task, std::function<void()> cancel) {
    task_ = &task;
    cancel_ = std::move(cancel);
    if (task.awaits().empty() && !is_unseen_) {
      task.start_stacks_at(site_);
    }
  }

  // For an adapter that can leave a call unfollowed. With no cut and no hook, only its end matters.
  void go_unseen_if_possible() {
    is_unseen_ = !cut_.needs_places && !on_pending_ && !Task::are_followed();
  }
  bool is_unseen() const { return is_unseen_; }

  void begin_call() {
    if (std::exchange(has_begun_, true)) {
      task_->forget_cancel();
    }
    if (halfdone_cancels_) {
      const StackId stack = probe.code_stack(0, site_.code, site_.file, site_.line);
      call_ = probe.native_call(name_, stack, nullptr, nullptr);
    }
  }

  // These three tell whether to make the call afresh, in the same step.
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

  // In a catch block.
  bool call_threw() {
    std::string text = "something that is no std::exception";
    try {
      throw;
    } catch (const std::exception& error) {
      text = describe(error.what());
    } catch (...) {  // NOLINT(bugprone-empty-catch): it has no text
    }
    const bool afresh = call_raised(std::move(text));
    error_ = afresh ? nullptr : std::current_exception();
    return afresh;
  }

  bool is_over() const { return is_over_; }
  bool is_overdue() const { return deadline_ && std::chrono::steady_clock::now() > *deadline_; }
  const auto& deadline() const { return deadline_; }

  // For when the runtime is idle: a wait that its cancellation did not end needs the hook after
  // all.
  bool let_wait_end() {
    if (!std::exchange(owes_hook_, false)) {
      return false;
    }
    let_go_on();
    return true;
  }
  bool owes_hook() const { return owes_hook_; }

  // For a call that has hung. It may yet end, when its factory and hook are gone.
  void abandon() {
    end_quiet();
    if (!std::exchange(is_over_, true) && cancel_) {
      cancel_();
    }
  }

  Ending ending() const { return ending_; }
  const Result& result() const { return result_; }
  bool is_fresh() const { return is_fresh_; }
  // Where it waited: at every boundary if it has no cut, or else at the last.
  const std::vector<Await>& places() const { return places_; }
  const std::optional<Await>& place_of_cut() const { return place_of_cut_; }
  const std::exception_ptr& error() const { return error_; }
  const std::exception_ptr& hook_error() const { return hook_error_; }

  void before_step(Act order) override {
    repeats_ = repeats_ || order == Act::repeat;
    if (order == Act::restart || (depth == 0 && std::exchange(cuts_when_ready_, false))) {
      cut();
    }
  }

  void task_ending(const Task& task) override {
    end_quiet();
    if (&task == task_) {  // with its call still open, if the program dropped it
      end_call(CallOutcome::raised, nullptr);
      finish(Ending::cancelled);
    }
  }

  void step_began() override {
    end_quiet();
    ++depth;
    owes_hook_ = false;
  }

  // A task that starts inside another's step waits along with it, at one boundary.
  void step_ended(const Task* waiting, Act order) override {
    if (waiting != nullptr && !waits_at_) {
      waits_at_ = innermost_of_program(waiting->awaits(), site_);
    }
    repeats_ = repeats_ || order == Act::repeat;
    restarts_ = restarts_ || order == Act::restart;
    if (--depth > 0 || !waits_at_ || is_over_) {
      return;
    }
    pass(1, *std::exchange(waits_at_, std::nullopt));
    const bool is_here = passed_ == cut_.boundary;
    if (is_here) {
      place_of_cut_ = places_.back();
    } else if (passed_ < cut_.boundary && !on_pending_ && !probe.present) {
      quiet_boundaries = quiet_granted_ = cut_.boundary - passed_ - 1;
    }
    if (std::exchange(restarts_, false) || (is_here && !cut_.ready)) {
      owes_hook_ = true;  // what would end the wait is not to be lost on a call that is gone
      cut();
      return;
    }
    cuts_when_ready_ = is_here;
    let_go_on();
  }

  void end_quiet() override {
    const std::size_t quiet = std::exchange(quiet_granted_, 0) - std::exchange(quiet_boundaries, 0);
    if (quiet > 0) {
      pass(quiet, innermost_of_program(task_->awaits(), site_));
    }
  }

 private:
  void pass(std::size_t boundaries, const Await& last) {
    passed_ += boundaries;
    if (cut_.boundary != 0) {
      places_.clear();
    }
    places_.push_back(last);
  }

  void cut() {
    if (has_begun_ && !is_over_) {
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

  const char* name_;
  std::function<void()> on_pending_;
  Await site_;
  Cut cut_;
  bool halfdone_cancels_ = false;
  std::optional<std::chrono::steady_clock::time_point> deadline_;

  Task* task_ = nullptr;
  std::function<void()> cancel_;
  CallId call_ = 0;
  std::optional<Await> waits_at_;
  std::vector<Await> places_;
  std::optional<Await> place_of_cut_;
  std::size_t passed_ = 0;
  std::size_t quiet_granted_ = 0;
  bool is_unseen_ = false;
  bool has_begun_ = false;
  bool cuts_when_ready_ = false;
  bool owes_hook_ = false;
  bool restarts_ = false;
  bool repeats_ = false;
  bool is_cut_ = false;
  bool is_fresh_ = false;
  bool is_over_ = false;

  Ending ending_ = Ending::hung;
  Result result_;
  std::exception_ptr error_;
  std::exception_ptr hook_error_;
};

// Keeps the result of a restartable call for its caller.
template <typename T>
class Keeper {
 public:
  Result operator()() {
    value_.emplace();
    return {};
  }

  template <typename Value>
  Result operator()(Value&& value) {
    return result_of(value_.emplace(std::forward<Value>(value)), false);
  }

  T take(const Trial& trial) {
    if (trial.error()) {
      std::rethrow_exception(trial.error());
    }
    return static_cast<T>(std::move(*value_));
  }

 private:
  std::optional<std::conditional_t<std::is_void_v<T>, bool, T>> value_;
};

}  // namespace halfdone::detail
