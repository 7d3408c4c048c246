// KJ promises, cancelled by dropping them.
#include <gtest/gtest.h>
#include <kj/async-io.h>

#include <halfdone/kj.hpp>
#include <mutex>
#include <string>

#include "peer.hpp"
#include "shop.hpp"

namespace {

using kj::Promise;

const std::string kFrame = "<a frame>";

Promise<void> yield() {
  return kj::evalLater([] {});
}

struct Connection {
  kj::AsyncIoContext io = kj::setupAsyncIo();
  Peer peer;
  kj::Own<kj::AsyncIoStream> stream = io.lowLevelProvider->wrapSocketFd(
      peer.near_end(), kj::LowLevelAsyncIoProvider::TAKE_OWNERSHIP);
};

Promise<int> answer() {
  return yield().then([] { return yield(); }).then([] { return 42; });
}

TEST(YieldsTwice, Clean) { halfdone::assert_cancel_safe(answer, 42); }

// A read that has finished may still be dropped before its continuation runs. So the read belongs
// to the reader, and a caller only waits for it.
class FrameReader {
 public:
  explicit FrameReader(kj::AsyncInputStream& stream) : stream_(stream) {}

  Promise<std::string> read() {
    if (reading_ == nullptr) {
      reading_ = stream_.read(staged_.data(), staged_.size()).fork();
    }
    return KJ_ASSERT_NONNULL(reading_).addBranch().then([this] {
      reading_ = nullptr;
      return staged_;
    });
  }

 private:
  kj::AsyncInputStream& stream_;
  std::string staged_ = std::string(kFrame.size(), '\0');
  kj::Maybe<kj::ForkedPromise<void>> reading_;
};

TEST(StagedFrame, Clean) {
  Connection link;
  FrameReader reader(*link.stream);
  const auto send_frame = [&] {
    for (int piece = 0; piece < 3; ++piece) {
      link.peer.trickle(kFrame);
    }
  };
  halfdone::assert_cancel_safe(link.io.waitScope, [&] { return reader.read(); }, kFrame,
                               {.on_pending = send_frame});
}

Promise<void> write_frame(kj::AsyncOutputStream& stream) {
  return stream.write(kFrame.data(), 4).then([&stream] {  // cancelled: flush
    return stream.write(kFrame.data() + 4, kFrame.size() - 4);
  });
}

TEST(PartialFlush, Buggy) {
  Connection link;
  const auto flush = [&] {
    return write_frame(*link.stream).then([&] { return link.peer.receive_up_to(">"); });
  };
  halfdone::assert_cancel_safe(link.io.waitScope, flush, kFrame);
}

TEST(PartialFlush, Fixed) {
  Connection link;
  kj::Maybe<kj::ForkedPromise<void>> writing;
  const auto flush = [&] {
    if (writing == nullptr) {
      writing = write_frame(*link.stream).fork();
    }
    return KJ_ASSERT_NONNULL(writing).addBranch().then([&] {
      writing = nullptr;
      return link.peer.receive_up_to(">");
    });
  };
  halfdone::assert_cancel_safe(link.io.waitScope, flush, kFrame);
}

Promise<std::string> serve_buggy(Orders& orders) {
  return yield().then([&orders, order = orders.take()] {  // cancelled: queue
    orders.restock();
    return order;
  });
}

Promise<std::string> serve_fixed(Orders& orders) {
  return yield().then([&orders] {
    std::string order = orders.take();
    orders.restock();
    return order;
  });
}

TEST(QueueItem, Buggy) {
  Orders orders;
  halfdone::assert_cancel_safe([&] { return serve_buggy(orders); }, "tea");
}

TEST(QueueItem, Fixed) {
  Orders orders;
  halfdone::assert_cancel_safe([&] { return serve_fixed(orders); }, "tea");
}

using Held = std::unique_lock<Mutex>;

Promise<Held> lock(Mutex& mutex) {
  if (mutex.try_lock()) {
    return Held(mutex, std::adopt_lock);
  }
  return yield().then([&mutex] { return lock(mutex); });
}

Promise<int> transfer_buggy(Accounts& accounts) {
  return lock(accounts.mutex).then([&accounts](Held held) {
    accounts.ada -= 10;
    return yield().then([&accounts, held = kj::mv(held)] {  // cancelled: lock
      accounts.bob += 10;
      return accounts.total();
    });
  });
}

Promise<int> transfer_fixed(Accounts& accounts) {
  return lock(accounts.mutex).then([&accounts](Held held) {
    return yield().then([&accounts, held = kj::mv(held)] {
      accounts.ada -= 10;
      accounts.bob += 10;
      return accounts.total();
    });
  });
}

TEST(StateUnderLock, Buggy) {
  Accounts accounts;
  halfdone::assert_cancel_safe([&] { return transfer_buggy(accounts); }, 1000);
}

TEST(StateUnderLock, Fixed) {
  Accounts accounts;
  halfdone::assert_cancel_safe([&] { return transfer_fixed(accounts); }, 1000);
}

// The rest are ordinary tests, which pass by themselves.

void expect_tea(Promise<std::string> (*serve)(Orders&)) {
  kj::EventLoop loop;
  kj::WaitScope scope(loop);
  Orders orders;
  EXPECT_EQ(halfdone::restartable("serve", [&] { return serve(orders); }).wait(scope), "tea");
}

TEST(Restartable, Buggy) { expect_tea(serve_buggy); }

TEST(Restartable, Fixed) { expect_tea(serve_fixed); }

Promise<std::string> read_frame(kj::AsyncInputStream& stream) {
  auto frame = kj::heap<std::string>(kFrame.size(), '\0');
  auto reading = stream.read(frame->data(), frame->size());
  return reading.then([frame = kj::mv(frame)] { return *frame; });  // cancelled: read
}

// The read is dropped if it times out, and then made again.
void expect_frame(Connection& link, kj::Function<Promise<std::string>()> read) {
  kj::Timer& timer = link.io.provider->getTimer();
  kj::Function<Promise<void>()> send = [&, pieces = 0]() mutable -> Promise<void> {
    link.peer.trickle(kFrame);
    if (++pieces == 9) {
      return kj::READY_NOW;
    }
    return timer.afterDelay(1 * kj::MILLISECONDS).then([&] { return send(); });
  };
  auto sending = send().eagerlyEvaluate(nullptr);
  std::string frame;
  while (frame.empty()) {
    frame = timer.timeoutAfter(5 * kj::SECONDS, halfdone::task([&] { return read(); }))
                .catch_([](kj::Exception&& /*try again*/) { return std::string(); })
                .wait(link.io.waitScope);
  }
  EXPECT_EQ(frame, kFrame);
}

TEST(DroppedRead, Buggy) {
  Connection link;
  expect_frame(link, [&] { return read_frame(*link.stream); });
}

TEST(DroppedRead, Fixed) {
  Connection link;
  FrameReader reader(*link.stream);
  expect_frame(link, [&] { return reader.read(); });
}

Promise<void> export_buggy(Exports& exports, int job) {
  if (exports.is_cancelled(job)) {
    return kj::READY_NOW;
  }
  return yield().then([&exports, job] {  // cancelled: acknowledgment
    exports.publish(job);
  });
}

Promise<void> export_fixed(Exports& exports, int job) {
  return yield().then([&exports, job] {
    if (!exports.is_cancelled(job)) {
      exports.publish(job);
    }
  });
}

Promise<void> change_mind(Exports& exports, int job) {
  return yield().then([] { return yield(); }).then([&exports, job] { exports.cancel(job); });
}

void run_export(Promise<void> (*work)(Exports&, int)) {
  kj::EventLoop loop;
  kj::WaitScope scope(loop);
  Exports exports;
  const auto ignore = [](kj::Exception&& /*either may be dropped*/) {};
  auto working = halfdone::task([&] { return work(exports, 7); }).eagerlyEvaluate(ignore);
  auto cancelling = halfdone::task(change_mind(exports, 7)).eagerlyEvaluate(ignore);
  working.wait(scope);
  cancelling.wait(scope);
  EXPECT_TRUE(exports.is_settled(7));
}

TEST(Acknowledgment, Buggy) { run_export(export_buggy); }

TEST(Acknowledgment, Fixed) { run_export(export_fixed); }

}  // namespace
