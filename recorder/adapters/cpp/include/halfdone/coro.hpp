// Any C++20 coroutine whose promise is wrapped in halfdone::Traced, and assert_cancel_safe for it.
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <stop_token>
#include <type_traits>
#include <utility>

#include "halfdone/cancel_safety.hpp"
#include "halfdone/detail/cancel_check.hpp"
#include "halfdone/detail/coro_promise.hpp"
#include "halfdone/detail/coro_trial.hpp"

namespace halfdone {
namespace detail {

template <typename Factory>
auto create_with(Cancellation cancellation, Factory& factory) {
  next_cancellation = std::move(cancellation);
  const auto forget = [](Cancellation* next) { *next = {}; };
  const std::unique_ptr<Cancellation, decltype(forget)> if_unused(&next_cancellation, forget);
  return factory();
}

}  // namespace detail

// Returns `factory()`, a coroutine that is a task, and that halfdone may cancel through `source`.
template <std::invocable Factory>
auto cancellable(const std::stop_source& source, Factory factory) {
  if (detail::Task::are_followed()) [[unlikely]] {
    return detail::create_with(
        {[source] { std::stop_source(source).request_stop(); }, source.get_token()}, factory);
  }
  return factory();
}

// The same for a task that is cancelled by calling `cancel`, which may destroy its frame.
template <std::invocable Cancel, std::invocable Factory>
auto cancellable(Cancel cancel, Factory factory) {
  if (detail::Task::are_followed()) [[unlikely]] {
    return detail::create_with({std::move(cancel)}, factory);
  }
  return factory();
}

// While one exists on a thread, a task that halfdone parks there lets the others run on. Without
// one, the whole thread waits.
class ParkingLot {
 public:
  ParkingLot() : outer_(std::exchange(detail::ParkedSteps::of_this_thread, &steps_)) {}
  ParkingLot(const ParkingLot&) = delete;
  ParkingLot& operator=(const ParkingLot&) = delete;
  ~ParkingLot() { detail::ParkedSteps::of_this_thread = outer_; }

  // For a scheduler that has run out of work. Waits until a parked task is released, and resumes
  // it. Returns false if none is parked, as is always so outside halfdone.
  bool resume_one() { return steps_.resume_one(); }

 private:
  detail::ParkedSteps steps_;
  detail::ParkedSteps* outer_;
};

// Requires `co_await factory()` to give `expected`, also after an earlier call was cancelled at any
// of its boundaries: through the std::stop_token if `factory` takes one, or else by destroying it.
// `turn` runs the scheduler a little, and returns false if it had nothing to do. Throws
// NotCancelSafe.
template <std::predicate Turn, detail::TracedFactory Factory, typename Expected>
void assert_cancel_safe(Turn turn, Factory factory, const Expected& expected,
                        const Options& options = {}, detail::Await site = detail::here()) {
  const detail::Comparer<Expected> compare{expected};
  const auto run = [&](const std::shared_ptr<detail::Trial>& trial) {
    detail::CoroTrial(*trial, factory, compare).run(turn);
  };
  detail::CancelCheck(run, detail::describe(expected), options, site).run();
}

// The same with no scheduler: `options.on_pending` resumes what waits.
template <detail::TracedFactory Factory, typename Expected>
void assert_cancel_safe(Factory factory, const Expected& expected, const Options& options = {},
                        detail::Await site = detail::here()) {
  assert_cancel_safe([] { return false; }, std::move(factory), expected, options, site);
}

// Awaits `factory()`, as a call named `name` that halfdone may cancel anywhere and make afresh.
template <detail::TracedFactory Factory>
detail::CoroutineOf<Factory> restartable(const char* name, Factory factory,
                                         detail::Await site = detail::here()) {
  if (!detail::probe.gathers_calls()) [[likely]] {
    const std::stop_source never(std::nostopstate);
    co_return co_await detail::call_factory(factory, never);
  }
  const auto trial = detail::Trial::restartable(name, site);
  detail::Keeper<detail::AwaitedValueOf<Factory>> keeper;
  detail::CoroTrial calls(*trial, factory, keeper, detail::Task::running);
  co_await calls;
  co_return keeper.take(*trial);
}

}  // namespace halfdone
