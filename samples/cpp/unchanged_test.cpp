// Standalone Asio with callbacks, and KJ, with nothing of halfdone's included or linked. Each reads
// a price under a timeout, and tries again.
#include <gtest/gtest.h>
#include <kj/async-io.h>

#include <array>
#include <asio/io_context.hpp>
#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/read.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>
#include <utility>  // older Asio uses std::exchange without including this

namespace {

constexpr std::string_view kPrices = "12501275";
using Price = std::array<char, 4>;

std::string_view text_of(const Price& price) { return {price.data(), price.size()}; }

class AsioFeed : public testing::Test {
 protected:
  void read(bool keeps_progress) {
    asio::local::connect_pair(feed_, exchange_);
    asio::write(exchange_, asio::buffer(kPrices));
    read_from(0, keeps_progress);
    loop_.run();
    EXPECT_EQ(text_of(price_), "1250");
  }

 private:
  void read_from(std::size_t filled, bool keeps_progress) {
    timer_.expires_after(std::chrono::seconds(5));
    timer_.async_wait([this](std::error_code stopped) {
      if (!stopped) {
        feed_.cancel();
      }
    });
    asio::async_read(feed_, asio::buffer(price_) + filled,
                     [=, this](std::error_code error, std::size_t count) {
                       timer_.cancel();
                       if (error) {
                         read_from(keeps_progress ? filled + count : 0, keeps_progress);
                       }
                     });
  }

  asio::io_context loop_;
  asio::local::stream_protocol::socket feed_{loop_};
  asio::local::stream_protocol::socket exchange_{loop_};
  asio::steady_timer timer_{loop_};
  Price price_{};
};

TEST_F(AsioFeed, Buggy) { read(false); }
TEST_F(AsioFeed, Fixed) { read(true); }

class KjFeed : public testing::Test {
 protected:
  void read(bool keeps_progress) {
    kj::AsyncIoContext io = kj::setupAsyncIo();
    kj::TwoWayPipe pipe = io.provider->newTwoWayPipe();
    pipe.ends[1]->write(kPrices.data(), kPrices.size()).wait(io.waitScope);
    Price price{};
    for (std::size_t filled = 0; filled < price.size();) {
      const std::size_t room = price.size() - filled;
      auto idle = io.provider->getTimer().afterDelay(5 * kj::SECONDS);
      filled += pipe.ends[0]
                    ->read(&price.at(filled), keeps_progress ? 1 : room, room)
                    .exclusiveJoin(idle.then([] { return std::size_t{0}; }))
                    .wait(io.waitScope);
    }
    EXPECT_EQ(text_of(price), "1250");
  }
};

TEST_F(KjFeed, Buggy) { read(false); }
TEST_F(KjFeed, Fixed) { read(true); }

}  // namespace
