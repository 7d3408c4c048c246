// Checks for Asio awaitables. Tasks and await stacks need only the halfdone::asio target. For
// standalone Asio, include one of its headers before this one.
#pragma once

#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include "halfdone/cancel_safety.hpp"
#include "halfdone/detail/asio_trial.hpp"
#include "halfdone/detail/cancel_check.hpp"

namespace halfdone {

// Requires `co_await factory()` to give `expected`, also after an earlier call was cancelled at any
// of its boundaries. Runs `io` on this thread. Throws NotCancelSafe.
template <detail::AwaitableFactory Factory, typename Expected>
void assert_cancel_safe(detail::net::io_context& io, Factory factory, const Expected& expected,
                        const Options& options = {}, detail::Await site = detail::here()) {
  const auto run = [&](const std::shared_ptr<detail::Trial>& trial) {
    detail::run_trial(io, trial,
                      detail::make_calls(*trial, factory, detail::Comparer<Expected>{expected}));
  };
  detail::CancelCheck(run, detail::describe(expected), options, site).run();
}

// The same, on an io_context of its own.
template <detail::AwaitableFactory Factory, typename Expected>
void assert_cancel_safe(Factory factory, const Expected& expected, const Options& options = {},
                        detail::Await site = detail::here()) {
  detail::net::io_context io;
  assert_cancel_safe(io, std::move(factory), expected, options, site);
}

// Awaits `factory()`, as a call named `name` that halfdone may cancel anywhere and make afresh.
template <detail::AwaitableFactory Factory>
std::invoke_result_t<Factory&> restartable(const char* name, Factory factory,
                                           detail::Await site = detail::here()) {
  if (!detail::probe.gathers_calls()) [[likely]] {
    co_return co_await factory();
  }
  const auto trial = detail::Trial::restartable(name, site);
  detail::Keeper<typename decltype(factory())::value_type> keeper;
  auto calls = detail::await_trial(trial, detail::make_calls(*trial, factory, std::ref(keeper)));
  co_await std::move(calls);
  co_return keeper.take(*trial);
}

}  // namespace halfdone
