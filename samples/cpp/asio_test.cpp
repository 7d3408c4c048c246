// Boost.Asio awaitables, cancelled through their cancellation slots.
#include <gtest/gtest.h>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <halfdone/asio.hpp>
#include <halfdone/contracts.hpp>
#include <mutex>
#include <string>

#include "peer.hpp"
#include "shop.hpp"

namespace {

namespace asio = boost::asio;
using asio::awaitable;
using asio::use_awaitable;
using Socket = asio::local::stream_protocol::socket;

const std::string kFrame = "<a frame>";

awaitable<void> yield() { co_await asio::post(co_await asio::this_coro::executor, use_awaitable); }

struct Connection {
  asio::io_context io;
  Peer peer;
  Socket socket{io, asio::local::stream_protocol(), peer.near_end()};
};

awaitable<int> answer() {
  co_await yield();
  co_await yield();
  co_return 42;
}

TEST(YieldsTwice, Clean) { halfdone::assert_cancel_safe(answer, 42); }

// What has been read so far is kept in `staged`, where the next call finds it.
awaitable<std::string> read_frame(Socket& socket, std::string& staged) {
  while (staged.size() < kFrame.size()) {
    std::string piece(kFrame.size() - staged.size(), '\0');
    const std::size_t count = co_await socket.async_read_some(asio::buffer(piece), use_awaitable);
    staged.append(piece, 0, count);
  }
  co_return std::exchange(staged, "");
}

TEST(StagedFrame, Clean) {
  Connection link;
  std::string staged;
  halfdone::assert_cancel_safe(link.io, [&] { return read_frame(link.socket, staged); }, kFrame,
                               {.on_pending = [&] { link.peer.trickle(kFrame); }});
}

awaitable<std::string> flush_buggy(Connection& link) {
  for (std::size_t sent = 0; sent < kFrame.size();) {
    const auto piece = asio::buffer(asio::buffer(kFrame) + sent, 4);
    sent += co_await link.socket.async_write_some(piece, use_awaitable);  // cancelled: flush
  }
  co_return link.peer.receive_up_to(">");
}

awaitable<std::string> flush_fixed(Connection& link, std::size_t& sent) {
  while (sent < kFrame.size()) {
    const auto piece = asio::buffer(asio::buffer(kFrame) + sent, 4);
    sent += co_await link.socket.async_write_some(piece, use_awaitable);
  }
  sent = 0;
  co_return link.peer.receive_up_to(">");
}

TEST(PartialFlush, Buggy) {
  Connection link;
  halfdone::assert_cancel_safe(link.io, [&] { return flush_buggy(link); }, kFrame);
}

TEST(PartialFlush, Fixed) {
  Connection link;
  std::size_t sent = 0;
  halfdone::assert_cancel_safe(link.io, [&] { return flush_fixed(link, sent); }, kFrame);
}

awaitable<void> check_stock() {
  co_await yield();  // cancelled: queue
  co_await yield();
}

awaitable<std::string> serve_buggy(Orders& orders) {
  std::string order = orders.take();
  co_await check_stock();
  orders.restock();
  co_return order;
}

awaitable<std::string> serve_fixed(Orders& orders) {
  co_await check_stock();
  std::string order = orders.take();
  orders.restock();
  co_return order;
}

TEST(QueueItem, Buggy) {
  Orders orders;
  halfdone::assert_cancel_safe([&] { return serve_buggy(orders); }, "tea");
}

TEST(QueueItem, Fixed) {
  Orders orders;
  halfdone::assert_cancel_safe([&] { return serve_fixed(orders); }, "tea");
}

awaitable<std::unique_lock<Mutex>> lock(Mutex& mutex) {
  while (!mutex.try_lock()) {
    co_await yield();
  }
  co_return std::unique_lock(mutex, std::adopt_lock);
}

awaitable<void> approve() {
  co_await yield();  // cancelled: lock
  co_await yield();
}

awaitable<int> transfer_buggy(Accounts& accounts) {
  const auto held = co_await lock(accounts.mutex);
  accounts.ada -= 10;
  co_await approve();
  accounts.bob += 10;
  co_return accounts.total();
}

awaitable<int> transfer_fixed(Accounts& accounts) {
  const auto held = co_await lock(accounts.mutex);
  co_await approve();
  accounts.ada -= 10;
  accounts.bob += 10;
  co_return accounts.total();
}

TEST(StateUnderLock, Buggy) {
  Accounts accounts;
  halfdone::assert_cancel_safe([&] { return transfer_buggy(accounts); }, 1000);
}

TEST(StateUnderLock, Fixed) {
  Accounts accounts;
  halfdone::assert_cancel_safe([&] { return transfer_fixed(accounts); }, 1000);
}

// The rest are ordinary tests, which pass by themselves. Their contracts say what else must hold.

void expect_tea(awaitable<std::string> (*serve)(Orders&)) {
  asio::io_context io;
  Orders orders;
  asio::co_spawn(io, halfdone::restartable("serve", [&] { return serve(orders); }),
                 [](const std::exception_ptr& /*leaves it empty*/, const std::string& order) {
                   EXPECT_EQ(order, "tea");
                 });
  io.run();
}

TEST(Restartable, Buggy) { expect_tea(serve_buggy); }

TEST(Restartable, Fixed) { expect_tea(serve_fixed); }

class Till {
 public:
  awaitable<void> pay_buggy() {
    const halfdone::Call call("Till::pay", this);
    charge();
    co_await write_audit_log();
  }

  awaitable<void> pay_fixed() {
    const halfdone::Call call("Till::pay", this);
    co_await write_audit_log();
    charge();
  }

  int charges() const { return charges_; }

 private:
  void charge() {
    const halfdone::Call call(halfdone::Contract::commit, "Till::charge", this);
    ++charges_;
  }

  static awaitable<void> write_audit_log() {
    co_await yield();  // cancelled: commit
    co_await yield();
  }

  int charges_ = 0;
};

// The customer may walk away, so a payment has a cancellation slot.
void run_payment(const Till& till, awaitable<void> payment) {
  asio::io_context io;
  asio::cancellation_signal walk_away;
  const auto check = [&](const std::exception_ptr& error) {
    EXPECT_TRUE(error || till.charges() == 1);
  };
  asio::co_spawn(io, std::move(payment), asio::bind_cancellation_slot(walk_away.slot(), check));
  io.run();
}

TEST(Commit, Buggy) {
  Till till;
  run_payment(till, till.pay_buggy());
}

TEST(Commit, Fixed) {
  Till till;
  run_payment(till, till.pay_fixed());
}

TEST(Commit, Suppressed) {
  halfdone::suppress("Till::pay", "the bank refunds what has no audit record");
  Till till;
  run_payment(till, till.pay_buggy());
}

awaitable<void> export_buggy(Exports& exports, int job) {
  if (!exports.is_cancelled(job)) {
    co_await yield();  // cancelled: acknowledgment
    exports.publish(job);
  }
}

awaitable<void> export_fixed(Exports& exports, int job) {
  co_await yield();
  if (!exports.is_cancelled(job)) {
    exports.publish(job);
  }
}

awaitable<void> change_mind(Exports& exports, int job) {
  co_await yield();
  co_await yield();
  exports.cancel(job);
}

void run_export(awaitable<void> (*work)(Exports&, int)) {
  asio::io_context io;
  Exports exports;
  asio::co_spawn(io, work(exports, 7), asio::detached);
  asio::co_spawn(io, change_mind(exports, 7), asio::detached);
  io.run();
  EXPECT_TRUE(exports.is_settled(7));
}

TEST(Acknowledgment, Buggy) { run_export(export_buggy); }

TEST(Acknowledgment, Fixed) { run_export(export_fixed); }

}  // namespace
