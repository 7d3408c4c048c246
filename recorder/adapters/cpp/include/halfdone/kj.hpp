// KJ promises as tasks, which are cancelled by dropping them, and assert_cancel_safe for them.
#pragma once

#include <kj/async.h>

#include <memory>
#include <type_traits>
#include <utility>

#include "halfdone/cancel_safety.hpp"
#include "halfdone/detail/cancel_check.hpp"
#include "halfdone/detail/kj_task.hpp"
#include "halfdone/detail/kj_trial.hpp"

namespace halfdone {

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
    detail::hold_back(detail::KjNode::from(promise));  // it may be parked before its first step
    return task([promise = kj::mv(promise)]() mutable { return kj::mv(promise); });
  }
  return promise;
}

// Requires `factory()` to resolve to `expected`, also after an earlier promise was dropped at any
// of its boundaries. Throws NotCancelSafe.
template <detail::PromiseFactory Factory, typename Expected>
void assert_cancel_safe(kj::WaitScope& scope, Factory factory, const Expected& expected,
                        const Options& options = {}, detail::Await site = detail::here()) {
  const detail::Comparer<Expected> compare{expected};
  const auto run = [&](const std::shared_ptr<detail::Trial>& trial) {
    detail::run_trial(scope, *trial, detail::judged(factory, compare));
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

// `factory()`, as a call named `name` that halfdone may drop anywhere and make afresh.
template <detail::PromiseFactory Factory>
std::invoke_result_t<Factory&> restartable(const char* name, Factory factory,
                                           detail::Await site = detail::here()) {
  if (!detail::probe.gathers_calls()) [[likely]] {
    return kj::evalNow(factory);
  }
  struct Call {
    std::shared_ptr<detail::Trial> trial;
    Factory factory;
    detail::Keeper<detail::ValueOf<Factory>> keeper;
  };
  auto call = kj::heap(Call{detail::Trial::restartable(name, site), kj::mv(factory), {}});
  auto done = detail::start_trial(*call->trial, detail::judged(call->factory, call->keeper));
  return done.then([call = kj::mv(call)]() mutable { return call->keeper.take(*call->trial); });
}

}  // namespace halfdone
