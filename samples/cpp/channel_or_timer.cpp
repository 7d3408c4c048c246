// Reads orders from a channel, and says so when none comes. If the timer wins when the receive has
// already finished, `||` throws the order away (issue 1041 of Asio). Nothing here names halfdone.
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/experimental/channel.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>

#include "variant.hpp"

namespace {

namespace asio = boost::asio;
using asio::awaitable;
using asio::use_awaitable;
using asio::experimental::awaitable_operators::operator||;
using Channel = asio::experimental::channel<void(boost::system::error_code, int)>;

constexpr int kOrders = 3;
constexpr std::chrono::seconds kPatience{5};

awaitable<void> place_orders(Channel& orders) {
  for (int order = 1; order <= kOrders; ++order) {
    co_await orders.async_send(boost::system::error_code(), order, use_awaitable);
  }
}

awaitable<int> next_buggy(Channel& orders) {
  asio::steady_timer timer(orders.get_executor());
  for (;;) {
    timer.expires_after(kPatience);
    const auto first = co_await (orders.async_receive(use_awaitable) ||
                                 timer.async_wait(use_awaitable));  // cancelled: receive
    if (first.index() == 0) {
      co_return std::get<0>(first);
    }
    std::cerr << "no order yet\n";
  }
}

// The order is stored whether this arm wins or loses.
awaitable<int> receive_into(Channel& orders, std::optional<int>& order) {
  order = co_await orders.async_receive(use_awaitable);
  co_return *order;
}

awaitable<int> next_fixed(Channel& orders) {
  asio::steady_timer timer(orders.get_executor());
  std::optional<int> order;
  for (;;) {
    timer.expires_after(kPatience);
    co_await (receive_into(orders, order) || timer.async_wait(use_awaitable));
    if (order) {
      co_return *order;
    }
    std::cerr << "no order yet\n";
  }
}

awaitable<void> serve(Channel& orders, bool fixed) {
  const auto next = fixed ? next_fixed : next_buggy;
  for (int expected = 1; expected <= kOrders; ++expected) {
    const int order = co_await next(orders);
    if (order != expected) {
      throw std::runtime_error("order " + std::to_string(expected) + " was never served");
    }
  }
}

void rethrow(const std::exception_ptr& error) {
  if (error) {
    std::rethrow_exception(error);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const bool fixed = wants_fixed(argc, argv);
  asio::io_context io;
  Channel orders(io);
  asio::co_spawn(io, place_orders(orders), rethrow);
  asio::co_spawn(io, serve(orders, fixed), rethrow);
  try {
    io.run();
  } catch (const std::exception& error) {
    std::cerr << "failed: " << error.what() << '\n';
    return 1;
  }
}
