// What random sequences leave out: full buffers, the passing of time, and the order of reports.
#include <gtest/gtest.h>
#include <sys/epoll.h>

#include "tests/unit/model/sides.hpp"

namespace halfdone::model {
namespace {

class ModelTest : public testing::Test {
 protected:
  long write(int descriptor, std::string bytes) {
    const iovec buffer{bytes.data(), bytes.size()};
    return call(SYS_writev, descriptor, &buffer, 1);
  }

  std::string read(int descriptor, std::size_t most) {
    std::string bytes(most, '\0');
    const iovec buffer{bytes.data(), bytes.size()};
    bytes.resize(std::max(call(SYS_readv, descriptor, &buffer, 1), 0L));
    return bytes;
  }

  void watch(int descriptor, std::uint32_t events) {
    const epoll_event wanted{events, {.fd = descriptor}};
    ASSERT_EQ(call(SYS_epoll_ctl, poller, EPOLL_CTL_ADD, descriptor, &wanted), 0);
  }

  // -1 if there is none.
  int next_report() {
    epoll_event answer{};
    return call(SYS_epoll_wait, poller, &answer, 1, 0) == 1 ? answer.data.fd : -1;
  }

  void expect_back_pressure(int reader, int writer) {
    watch(writer, EPOLLOUT | EPOLLET);
    ASSERT_EQ(next_report(), writer);
    for (int round = 0; round < 2; ++round) {
      std::string sent;
      long count = 0;
      for (char letter = 0; count >= 0; ++letter) {
        ASSERT_LT(sent.size(), 16U << 20);
        count = write(writer, std::string(10'000, letter));
        ASSERT_NE(count, 0);
        sent.append(std::max(count, 0L), letter);
      }
      EXPECT_EQ(count, -EAGAIN);
      EXPECT_GE(sent.size(), 60'000U);
      pollfd entry{writer, POLLOUT, 0};
      EXPECT_EQ(call(SYS_poll, &entry, 1, 0), 0);
      EXPECT_EQ(next_report(), -1);

      std::string received;
      for (std::string part; !(part = read(reader, 3000)).empty();) {
        received += part;
      }
      EXPECT_TRUE(received == sent);
      EXPECT_EQ(next_report(), writer);
      EXPECT_EQ(next_report(), -1);
    }
  }

  // The accepted end, and the client.
  std::pair<int, int> connect_over_tcp() {
    const int listener = call(SYS_socket, AF_INET, SOCK_STREAM, 0);
    const std::string any_port = loopback(AF_INET);
    call(SYS_bind, listener, any_port.data(), any_port.size());
    call(SYS_listen, listener, 1);
    const std::string address = call.address(SYS_getsockname, listener);
    const int client = call(SYS_socket, AF_INET, SOCK_STREAM, 0);
    EXPECT_EQ(call(SYS_connect, client, address.data(), address.size()), 0);
    return {call(SYS_accept4, listener, 0, 0, 0), client};
  }

  void TearDown() override { EXPECT_FALSE(call.has_lacked); }

  Simulated call;
  int poller = call(SYS_epoll_create1, 0);
  int ends[2] = {};
};

TEST_F(ModelTest, APipePushesBack) {
  call(SYS_pipe2, ends, O_NONBLOCK);
  expect_back_pressure(ends[0], ends[1]);
}

TEST_F(ModelTest, ASocketPairPushesBack) {
  call(SYS_socketpair, AF_UNIX, SOCK_STREAM, 0, ends);
  expect_back_pressure(ends[0], ends[1]);
}

TEST_F(ModelTest, TcpPushesBack) {
  const auto [server, client] = connect_over_tcp();
  expect_back_pressure(server, client);
}

TEST_F(ModelTest, ClosingTheReaderWakesAStalledWriter) {
  const auto [server, client] = connect_over_tcp();
  watch(client, EPOLLOUT | EPOLLET);
  while (write(client, std::string(100'000, 'x')) > 0) {
  }
  ASSERT_EQ(next_report(), -1);
  call.model.close(server);
  EXPECT_EQ(next_report(), client);
  EXPECT_EQ(write(client, "x"), -ECONNRESET);
}

TEST_F(ModelTest, ALargerBufferWakesAStalledWriter) {
  call(SYS_socketpair, AF_UNIX, SOCK_STREAM, 0, ends);
  watch(ends[1], EPOLLOUT | EPOLLET);
  while (write(ends[1], std::string(100'000, 'x')) > 0) {
  }
  ASSERT_EQ(next_report(), -1);
  const int size = 200'000;
  call(SYS_setsockopt, ends[1], SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
  EXPECT_EQ(next_report(), ends[1]);
}

TEST_F(ModelTest, AWaitEndsWhenATimerIsDue) {
  const int timer = call(SYS_timerfd_create, CLOCK_MONOTONIC, 0);
  const itimerspec setting{{0, 0}, {5, 0}};
  call(SYS_timerfd_settime, timer, 0, &setting, 0);
  watch(timer, EPOLLIN);
  pollfd entry{poller, POLLIN, 0};
  const timespec most{60, 0};
  EXPECT_EQ(call(SYS_ppoll, &entry, 1, &most), 1);
  EXPECT_EQ(call.model.elapsed() / probe::kMillisecond, 5000);
}

TEST_F(ModelTest, LevelTriggeredFilesTakeTurns) {
  const int one = call(SYS_eventfd2, 1, 0);
  const int other = call(SYS_eventfd2, 1, 0);
  watch(one, EPOLLIN);
  watch(other, EPOLLIN);
  for (const int expected : {one, other, one, other}) {
    EXPECT_EQ(next_report(), expected);
  }
}

}  // namespace
}  // namespace halfdone::model
