// Coroutines on a runtime of the project's own, cancelled by destroying them or by a stop token.
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <halfdone/coro.hpp>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "peer.hpp"
#include "shop.hpp"
#include "tiny_runtime.hpp"

namespace {

const std::string kFrame = "<a frame>";

Scheduler scheduler;

bool turn() { return scheduler.run_one(); }

struct Connection {
  ~Connection() { close(socket); }

  Peer peer;
  int socket = peer.near_end();
};

Task<int> answer() {
  co_await scheduler.yield();
  co_await scheduler.yield();
  co_return 42;
}

TEST(YieldsTwice, Clean) { halfdone::assert_cancel_safe(turn, answer, 42); }

// What has been read so far is kept in `staged`, where the next call finds it.
Task<std::string> read_frame(int socket, std::string& staged) {
  while (staged.size() < kFrame.size()) {
    co_await scheduler.yield();
    std::string piece(kFrame.size() - staged.size(), '\0');
    staged.append(piece, 0, std::max<ssize_t>(read(socket, piece.data(), piece.size()), 0));
  }
  co_return std::exchange(staged, "");
}

TEST(StagedFrame, Clean) {
  Connection link;
  std::string staged;
  halfdone::assert_cancel_safe(turn, [&] { return read_frame(link.socket, staged); }, kFrame,
                               {.on_pending = [&] { link.peer.trickle(kFrame); }});
}

std::size_t write_piece(int socket, std::size_t from) {
  const std::string piece = kFrame.substr(from, 4);
  return std::max<ssize_t>(write(socket, piece.data(), piece.size()), 0);
}

Task<std::string> flush_buggy(Connection& link) {
  for (std::size_t sent = 0; sent < kFrame.size(); sent += write_piece(link.socket, sent)) {
    co_await scheduler.yield();  // cancelled: flush
  }
  co_return link.peer.receive_up_to(">");
}

Task<std::string> flush_fixed(Connection& link, std::size_t& sent) {
  for (; sent < kFrame.size(); sent += write_piece(link.socket, sent)) {
    co_await scheduler.yield();
  }
  sent = 0;
  co_return link.peer.receive_up_to(">");
}

TEST(PartialFlush, Buggy) {
  Connection link;
  halfdone::assert_cancel_safe(turn, [&] { return flush_buggy(link); }, kFrame);
}

TEST(PartialFlush, Fixed) {
  Connection link;
  std::size_t sent = 0;
  halfdone::assert_cancel_safe(turn, [&] { return flush_fixed(link, sent); }, kFrame);
}

Task<std::string> serve_buggy(Orders& orders) {
  std::string order = orders.take();
  co_await scheduler.yield();  // cancelled: queue
  orders.restock();
  co_return order;
}

Task<std::string> serve_fixed(Orders& orders) {
  co_await scheduler.yield();
  std::string order = orders.take();
  orders.restock();
  co_return order;
}

TEST(QueueItem, Buggy) {
  Orders orders;
  halfdone::assert_cancel_safe(turn, [&] { return serve_buggy(orders); }, "tea");
}

TEST(QueueItem, Fixed) {
  Orders orders;
  halfdone::assert_cancel_safe(turn, [&] { return serve_fixed(orders); }, "tea");
}

Task<std::unique_lock<Mutex>> lock(Mutex& mutex) {
  while (!mutex.try_lock()) {
    co_await scheduler.yield();
  }
  co_return std::unique_lock(mutex, std::adopt_lock);
}

// A transfer that is asked to stop returns nothing.
Task<std::optional<int>> transfer_buggy(Accounts& accounts, std::stop_token stop) {
  const auto held = co_await lock(accounts.mutex);
  accounts.ada -= 10;
  co_await scheduler.yield();  // cancelled: lock
  if (stop.stop_requested()) {
    co_return std::nullopt;
  }
  accounts.bob += 10;
  co_return accounts.total();
}

Task<std::optional<int>> transfer_fixed(Accounts& accounts, std::stop_token stop) {
  const auto held = co_await lock(accounts.mutex);
  co_await scheduler.yield();
  if (stop.stop_requested()) {
    co_return std::nullopt;
  }
  accounts.ada -= 10;
  accounts.bob += 10;
  co_return accounts.total();
}

TEST(StateUnderLock, Buggy) {
  Accounts accounts;
  halfdone::assert_cancel_safe(
      turn, [&](const std::stop_token& stop) { return transfer_buggy(accounts, stop); }, 1000);
}

TEST(StateUnderLock, Fixed) {
  Accounts accounts;
  halfdone::assert_cancel_safe(
      turn, [&](const std::stop_token& stop) { return transfer_fixed(accounts, stop); }, 1000);
}

// The rest are ordinary tests, which pass by themselves.

void expect_tea(Task<std::string> (*serve)(Orders&)) {
  Orders orders;
  auto task = halfdone::restartable("serve", [&] { return serve(orders); });
  task.start();
  scheduler.run();
  EXPECT_EQ(task.await_resume(), "tea");
}

TEST(Restartable, Buggy) { expect_tea(serve_buggy); }

TEST(Restartable, Fixed) { expect_tea(serve_fixed); }

// halfdone makes the stop request.
template <typename Transfer>
void expect_books_to_balance(Transfer transfer) {
  Accounts accounts;
  const std::stop_source shutdown;
  auto task =
      halfdone::cancellable(shutdown, [&] { return transfer(accounts, shutdown.get_token()); });
  task.start();
  scheduler.run();
  EXPECT_EQ(accounts.total(), 1000);
}

TEST(StopRequest, Buggy) { expect_books_to_balance(transfer_buggy); }

TEST(StopRequest, Fixed) { expect_books_to_balance(transfer_fixed); }

Task<bool> export_buggy(Exports& exports, int job) {
  if (exports.is_cancelled(job)) {
    co_return false;
  }
  co_await scheduler.yield();  // cancelled: acknowledgment
  exports.publish(job);
  co_return true;
}

Task<bool> export_fixed(Exports& exports, int job) {
  co_await scheduler.yield();
  if (exports.is_cancelled(job)) {
    co_return false;
  }
  exports.publish(job);
  co_return true;
}

Task<bool> change_mind(Exports& exports, int job) {
  co_await scheduler.yield();
  co_await scheduler.yield();
  exports.cancel(job);
  co_return true;
}

void run_export(Task<bool> (*work)(Exports&, int)) {
  Exports exports;
  auto working = work(exports, 7);
  auto cancelling = change_mind(exports, 7);
  working.start();
  cancelling.start();
  scheduler.run();
  EXPECT_TRUE(exports.is_settled(7));
}

TEST(Acknowledgment, Buggy) { run_export(export_buggy); }

TEST(Acknowledgment, Fixed) { run_export(export_fixed); }

}  // namespace
