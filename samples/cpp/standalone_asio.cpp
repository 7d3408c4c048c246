// Standalone Asio. A progress report may be cancelled, and the farewell then follows it on the same
// connection. Nothing here names halfdone.
#include <asio/bind_cancellation_slot.hpp>
#include <asio/co_spawn.hpp>
#include <asio/io_context.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/write.hpp>
#include <iostream>
#include <string>

#include "peer.hpp"
#include "variant.hpp"

namespace {

using asio::awaitable;
using asio::use_awaitable;
using Socket = asio::local::stream_protocol::socket;

const std::string kHeader = "progress: ";
const std::string kBody = "half way\n";
const std::string kFarewell = "bye\n";

awaitable<void> report_buggy(Socket& socket) {
  co_await asio::async_write(socket, asio::buffer(kHeader), use_awaitable);  // cancelled: report
  co_await asio::async_write(socket, asio::buffer(kBody), use_awaitable);
}

// A line that was begun is finished.
awaitable<void> report_fixed(Socket& socket) {
  co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
  co_await report_buggy(socket);
}

}  // namespace

int main(int argc, char** argv) {
  const auto report = wants_fixed(argc, argv) ? report_fixed : report_buggy;
  asio::io_context io;
  Peer peer;
  Socket socket(io, asio::local::stream_protocol(), peer.near_end());
  asio::cancellation_signal shutdown;
  const auto say_farewell = [&](const std::exception_ptr& /*it may have been cancelled*/) {
    asio::write(socket, asio::buffer(kFarewell));
  };
  asio::co_spawn(io, report(socket), asio::bind_cancellation_slot(shutdown.slot(), say_farewell));
  io.run();

  const std::string lines = peer.receive_up_to(kFarewell);
  if (lines != kFarewell && lines != kHeader + kBody + kFarewell) {
    std::cerr << "failed: the peer got a torn line: " << lines;
    return 1;
  }
}
