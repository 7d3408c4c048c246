// An absolute timer ends an endless epoll_wait, which is how Asio waits.
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "tests/conformance/check.h"

int main(void) {
  int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
  int epoll = epoll_create1(0);
  struct epoll_event event = {EPOLLIN};
  CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, timer, &event) == 0);

  long long end = now_ns(CLOCK_MONOTONIC) + 20000000;
  struct itimerspec setting = {.it_value = {end / 1000000000, end % 1000000000}};
  CHECK(timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, NULL) == 0);
  CHECK(epoll_wait(epoll, &event, 1, -1) == 1 && now_ns(CLOCK_MONOTONIC) >= end);

  uint64_t expirations;
  CHECK(read(timer, &expirations, sizeof expirations) == sizeof expirations);
  printf("expired %lu\n", expirations);
  CHECK_FAILS(read(timer, &expirations, sizeof expirations), EAGAIN);
}
