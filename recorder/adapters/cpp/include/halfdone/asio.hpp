// assert_cancel_safe for Asio awaitables. Tasks and await stacks need only the halfdone::asio
// target. For standalone Asio, include one of its headers before this one.
#pragma once

#if !defined(BOOST_ASIO_CUSTOM_HANDLER_TRACKING) || !defined(ASIO_CUSTOM_HANDLER_TRACKING)
#error "link the CMake target halfdone::asio, or pass its two definitions to the compiler"
#endif

#if defined(ASIO_DETAIL_CONFIG_HPP) || !__has_include(<boost/asio/co_spawn.hpp>)
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
namespace halfdone::detail {
namespace net = ::asio;
}
#else
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
namespace halfdone::detail {
namespace net = ::boost::asio;
}
#endif

#include <exception>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "halfdone/cancel_safety.hpp"
#include "halfdone/detail/cancel_check.hpp"

namespace halfdone {
namespace detail {

template <typename Signal>
struct TrialHandler {
  using cancellation_slot_type = decltype(std::declval<Signal&>().slot());

  cancellation_slot_type get_cancellation_slot() const noexcept { return signal->slot(); }
  void operator()(const std::exception_ptr& /*the trial has it*/) const {}

  std::shared_ptr<Trial> trial_for_halfdone;
  std::shared_ptr<Signal> signal = std::make_shared<Signal>();
};

template <typename Factory, typename Expected>
net::awaitable<void> make_calls(Trial& trial, Factory& factory, const Expected& expected) {
  for (bool afresh = true; afresh;) {
    co_await net::this_coro::reset_cancellation_state();
    trial.begin_call();
    try {
      const auto value = co_await factory();
      afresh = !trial.is_over() && trial.call_returned(compare(value, expected));
    } catch (...) {
      afresh = trial.call_raised(describe_current_exception());
    }
  }
}

inline void run_trial(net::io_context& io, const std::shared_ptr<Trial>& trial,
                      net::awaitable<void> calls) {
  io.restart();
  net::co_spawn(io, std::move(calls), TrialHandler<net::cancellation_signal>{trial});
  const auto run_one = [&] {
    return trial->deadline() ? io.run_one_until(*trial->deadline()) : io.run_one();
  };
  while (!trial->is_over() && run_one() > 0) {
  }
  if (!trial->is_over()) {
    trial->abandon();
    // It should unwind while what it refers to is there. Other work may never run out.
    for (int handlers = 0; handlers < 1000 && io.poll_one() > 0; ++handlers) {
    }
  }
  io.restart();
}

}  // namespace detail

// Requires `co_await factory()` to give `expected`, also after an earlier call was cancelled at any
// of its boundaries. Runs `io` on this thread. Throws NotCancelSafe.
template <typename Factory, typename Expected>
void assert_cancel_safe(detail::net::io_context& io, Factory factory, const Expected& expected,
                        const Options& options = {}, detail::Await site = detail::here()) {
  const auto run = [&](const std::shared_ptr<detail::Trial>& trial) {
    detail::run_trial(io, trial, detail::make_calls(*trial, factory, expected));
  };
  detail::CancelCheck(run, detail::describe(expected), options, site).run();
}

// The same, on an io_context of its own.
template <typename Factory, typename Expected>
  requires detail::IsSpecialisationOf<std::invoke_result_t<Factory&>, detail::net::awaitable>::value
void assert_cancel_safe(Factory factory, const Expected& expected, const Options& options = {},
                        detail::Await site = detail::here()) {
  detail::net::io_context io;
  assert_cancel_safe(io, std::move(factory), expected, options, site);
}

}  // namespace halfdone
