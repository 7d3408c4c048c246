// Runs a trial on Asio: standalone Asio if that is already included, and else Boost's.
#pragma once

#if !defined(BOOST_ASIO_CUSTOM_HANDLER_TRACKING) && !defined(ASIO_CUSTOM_HANDLER_TRACKING)
#error "link the CMake target halfdone::asio, or define Asio's custom handler tracking as it does"
#endif

#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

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

#include "halfdone/detail/trial.hpp"

namespace halfdone::detail {

template <typename Factory>
concept AwaitableFactory =
    IsSpecialisationOf<std::invoke_result_t<Factory&>, net::awaitable>::value;

// co_spawn makes the task of `trial_for_halfdone` from a completion handler that has one.
template <typename Signal, typename Then>
struct TrialHandler {
  using cancellation_slot_type = decltype(std::declval<Signal&>().slot());

  cancellation_slot_type get_cancellation_slot() const noexcept { return signal->slot(); }
  void operator()(const std::exception_ptr& /*the trial has it*/) { then(); }

  std::shared_ptr<Trial> trial_for_halfdone;
  Then then;
  std::shared_ptr<Signal> signal = std::make_shared<Signal>();
};

template <typename Factory, typename Judge>
net::awaitable<void> make_calls(Trial& trial, Factory& factory, Judge judge) {
  for (;;) {
    trial.begin_call();
    bool afresh = false;
    try {
      if constexpr (std::is_void_v<typename decltype(factory())::value_type>) {
        co_await factory();
        afresh = trial.call_returned(judge());
      } else {
        auto value = co_await factory();
        afresh = !trial.is_over() && trial.call_returned(judge(std::move(value)));
      }
    } catch (...) {
      afresh = trial.call_threw();
    }
    if (!afresh) {
      break;
    }
    co_await net::this_coro::reset_cancellation_state();
  }
}

inline void run_trial(net::io_context& io, const std::shared_ptr<Trial>& trial,
                      net::awaitable<void> calls) {
  io.restart();
  net::co_spawn(io, std::move(calls),
                TrialHandler<net::cancellation_signal, void (*)()>{trial, [] {}});
  const auto run_one = [&] {
    if (trial->is_overdue()) {
      return false;
    }
    if (trial->owes_hook()) {
      return io.poll_one() > 0 || trial->let_wait_end();
    }
    return (trial->deadline() ? io.run_one_until(*trial->deadline()) : io.run_one()) > 0;
  };
  while (!trial->is_over() && run_one()) {
  }
  if (!trial->is_over()) {
    trial->abandon();
    for (int turns = 0; turns < Trial::kTurnsToUnwind && io.poll_one() > 0; ++turns) {
    }
  }
  io.restart();
}

// The trial as an operation of the task that awaits it, whose cancellation reaches it too.
template <typename Calls>
Calls await_trial(const std::shared_ptr<Trial>& trial, Calls calls) {
  const auto start = [trial](auto resume, Calls spawned) {
    auto slot = resume.get_cancellation_slot();
    const auto executor = resume.get_executor();
    TrialHandler<net::cancellation_signal, decltype(resume)> handler{trial, std::move(resume)};
    if (slot.is_connected()) {
      // The signal is kept until the emit is over, which may be after this handler is.
      slot.assign([signal = handler.signal](auto type) { std::shared_ptr(signal)->emit(type); });
    }
    net::co_spawn(executor, std::move(spawned), std::move(handler));
  };
  return net::async_initiate<const net::use_awaitable_t<>&, void()>(start, net::use_awaitable,
                                                                    std::move(calls));
}

}  // namespace halfdone::detail
