// Round trips between a client and a server on one io_context: asio_echo COUNT TEXT_FILE
#include <array>
#include <boost/asio.hpp>
#include <exception>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace {

namespace asio = boost::asio;
using asio::use_awaitable;
using asio::ip::tcp;

constexpr std::size_t kSize = 32;

asio::awaitable<void> serve(tcp::acceptor acceptor) {
  tcp::socket socket = co_await acceptor.async_accept(use_awaitable);
  socket.set_option(tcp::no_delay(true));
  std::array<char, 4096> buffer{};
  try {
    for (;;) {
      const std::size_t size = co_await socket.async_read_some(asio::buffer(buffer), use_awaitable);
      co_await asio::async_write(socket, asio::buffer(buffer, size), use_awaitable);
    }
  } catch (const boost::system::system_error& error) {
    if (error.code() != asio::error::eof) {
      throw;
    }
  }
}

asio::awaitable<void> ask(tcp::endpoint server, std::size_t count, std::string_view text) {
  tcp::socket socket(co_await asio::this_coro::executor);
  co_await socket.async_connect(server, use_awaitable);
  socket.set_option(tcp::no_delay(true));
  std::string reply(kSize, '\0');
  for (std::size_t number = 0; number < count; ++number) {
    const std::string_view message = text.substr(number * 7919 % (text.size() - kSize), kSize);
    co_await asio::async_write(socket, asio::buffer(message), use_awaitable);
    co_await asio::async_read(socket, asio::buffer(reply), use_awaitable);
    if (reply != message) {
      throw std::runtime_error("the reply is not the message");
    }
  }
}

void rethrow(const std::exception_ptr& error) {
  if (error) {
    std::rethrow_exception(error);
  }
}

}  // namespace

int main(int /*argc*/, char** argv) {
  // Text, since padding or one repeated message would flatter the compression.
  std::ifstream file(argv[2]);
  const std::string text(std::istreambuf_iterator<char>(file), {});
  asio::io_context io;
  tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  const tcp::endpoint server = acceptor.local_endpoint();
  asio::co_spawn(io, serve(std::move(acceptor)), rethrow);
  asio::co_spawn(io, ask(server, std::stoul(argv[1]), text), rethrow);
  io.run();
}
