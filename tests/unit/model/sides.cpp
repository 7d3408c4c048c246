#include "tests/unit/model/sides.hpp"

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <unistd.h>

namespace halfdone::model {
namespace {

sigset_t only_sigpipe() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  return signals;
}

}  // namespace

std::string loopback(int family) {
  const sockaddr_in four{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  const sockaddr_in6 six{AF_INET6, 0, 0, in6addr_loopback, 0};
  return family == AF_INET ? std::string(reinterpret_cast<const char*>(&four), sizeof four)
                           : std::string(reinterpret_cast<const char*>(&six), sizeof six);
}

std::string Side::address(long number, int descriptor) {
  std::string bytes(sizeof(sockaddr_storage), '\0');
  socklen_t size = bytes.size();
  return (*this)(number, descriptor, bytes.data(), &size) == 0 ? bytes.substr(0, size) : "";
}

Kernel::Kernel() : echo_(socket(AF_INET, SOCK_DGRAM, 0)) {
  sched_getaffinity(0, sizeof cpus_, &cpus_);
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  EXPECT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  const sigset_t signals = only_sigpipe();
  sigprocmask(SIG_BLOCK, &signals, &blocked_);

  EXPECT_EQ((*this)(SYS_bind, echo_, loopback(AF_INET).data(), sizeof(sockaddr_in)), 0);
  const std::string own = address(SYS_getsockname, echo_);
  EXPECT_EQ((*this)(SYS_connect, echo_, own.data(), own.size()), 0);
}

Kernel::~Kernel() {
  ::close(echo_);
  take_broken_pipe();
  sigprocmask(SIG_SETMASK, &blocked_, nullptr);
  sched_setaffinity(0, sizeof cpus_, &cpus_);
}

bool Kernel::take_broken_pipe() {
  const sigset_t signals = only_sigpipe();
  const timespec at_once{};
  return sigtimedwait(&signals, nullptr, &at_once) == SIGPIPE;
}

// Loopback has one queue for each CPU, so a datagram arrives after all that was sent before it.
// The longest exchange is the handshake.
void Kernel::settle() {
  for (int packet = 0; packet < 3; ++packet) {
    char byte = 0;
    ASSERT_EQ(write(echo_, &byte, 1), 1);
    while (recv(echo_, &byte, 1, MSG_DONTWAIT) != 1) {
      ASSERT_NO_FATAL_FAILURE(await(echo_, POLLIN));
    }
  }
}

void Kernel::await(int descriptor, short events) {
  pollfd entry{descriptor, events, 0};
  ASSERT_EQ((*this)(SYS_poll, &entry, 1, 60'000), 1);
}

int Simulated::new_descriptor() {
  if (numbers.empty()) {
    return spare_number_++;
  }
  const int number = numbers.front();
  numbers.pop_front();
  return number;
}

}  // namespace halfdone::model
