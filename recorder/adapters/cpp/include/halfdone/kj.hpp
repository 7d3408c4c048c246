// KJ promises as tasks, which are cancelled by dropping them, and assert_cancel_safe for them.
#pragma once

#include <kj/async.h>

#include <chrono>
#include <memory>
#include <thread>
#include <type_traits>
#include <utility>

#include "halfdone/cancel_safety.hpp"
#include "halfdone/detail/cancel_check.hpp"
#include "halfdone/detail/kj_task.hpp"

namespace halfdone {
namespace detail {

template <typename Factory>
concept PromiseFactory = IsSpecialisationOf<std::invoke_result_t<Factory&>, kj::Promise>::value;

[[gnu::cold]] inline kj::Own<KjNode> start_task(KjTask::Start start) {
  const Task* parent = Task::running;
  auto task = kj::heap<KjTask>(
      Task::Origin{.cancellable = true,
                   .supervisor = parent != nullptr ? parent->supervisor() : nullptr},
      kj::mv(start));
  task->launch();
  return kj::Own<KjNode>(kj::mv(task));
}

using MakeCall = kj::Function<kj::Promise<Result>()>;

inline kj::Promise<void> make_calls(Trial& trial, MakeCall& make_call) {
  const auto go_on = [&](bool afresh) {
    return afresh ? make_calls(trial, make_call) : kj::Promise<void>(kj::READY_NOW);
  };
  trial.begin_call();
  return kj::evalNow(make_call).then(
      [&trial, go_on](Result&& result) { return go_on(trial.call_returned(std::move(result))); },
      [&trial, go_on](kj::Exception&& error) {
        return go_on(trial.call_raised(describe(error.getDescription())));
      });
}

inline void run_trial(kj::WaitScope& scope, Trial& trial, MakeCall make_call) {
  auto task = kj::heap<KjTask>(
      trial.origin(), [&] { return KjNode::from(make_calls(trial, make_call)); },
      kj::Function<bool()>([&] { return trial.call_raised("its promise was dropped"); }));
  trial.follow(*task, [&running = *task] { running.cancel(); });
  task->launch();
  auto done = KjNode::to<kj::Promise<void>>(kj::mv(task));
  // A wait scope has no timer to wait with.
  while (trial.deadline() && !done.poll(scope)) {
    if (trial.is_overdue()) {
      trial.abandon();
    }
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  done.catch_([](kj::Exception&& /*the trial has it*/) {}).wait(scope);
}

}  // namespace detail

// The promise that `factory` makes now, as a task. If halfdone cancels that, it drops the promise
// and rejects the one returned here. Outside halfdone this is kj::evalNow(factory).
template <detail::PromiseFactory Factory>
std::invoke_result_t<Factory&> task(Factory factory) {
  using Promise = std::invoke_result_t<Factory&>;
  if (detail::Task::are_followed()) [[unlikely]] {
    return detail::KjNode::to<Promise>(detail::start_task([factory = kj::mv(factory)]() mutable {
      return detail::KjNode::from(kj::evalNow(factory));
    }));
  }
  return kj::evalNow(factory);
}

// The same for a promise that is under way. What it has done so far is not the task's.
template <typename T>
kj::Promise<T> task(kj::Promise<T> promise) {
  if (detail::Task::are_followed()) [[unlikely]] {
    return task([promise = kj::mv(promise)]() mutable { return kj::mv(promise); });
  }
  return promise;
}

// Requires `factory()` to resolve to `expected`, also after an earlier promise was dropped at any
// of its boundaries. Throws NotCancelSafe.
template <detail::PromiseFactory Factory, typename Expected>
void assert_cancel_safe(kj::WaitScope& scope, Factory factory, const Expected& expected,
                        const Options& options = {}, detail::Await site = detail::here()) {
  const auto run = [&](const std::shared_ptr<detail::Trial>& trial) {
    detail::run_trial(scope, *trial, [&] {
      using Value = kj::_::UnwrapPromise<std::invoke_result_t<Factory&>>;
      return factory().then([&](Value&& value) { return detail::compare(value, expected); });
    });
  };
  detail::CancelCheck(run, detail::describe(expected), options, site).run();
}

// The same, on an event loop of its own.
template <detail::PromiseFactory Factory, typename Expected>
void assert_cancel_safe(Factory factory, const Expected& expected, const Options& options = {},
                        detail::Await site = detail::here()) {
  kj::EventLoop loop;
  kj::WaitScope scope(loop);
  assert_cancel_safe(scope, std::move(factory), expected, options, site);
}

}  // namespace halfdone
