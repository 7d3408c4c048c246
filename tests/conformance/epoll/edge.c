// An edge-triggered socket is reported once for each arrival, and once for the peer's close.
#include <sys/epoll.h>

#include "tests/conformance/check.h"

int main(void) {
  int ends[2];
  int epoll = epoll_create1(0);
  tcp_pair(ends);
  struct epoll_event event = {EPOLLIN | EPOLLRDHUP | EPOLLET};
  CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &event) == 0);

  for (int i = 0; i < 2; i++) {
    write_text(ends[1], "data");
    CHECK(epoll_wait(epoll, &event, 1, -1) == 1);
    printf("events %x\n", event.events);
    CHECK(epoll_wait(epoll, &event, 1, 0) == 0);
  }

  CHECK(close(ends[1]) == 0);
  CHECK(epoll_pwait(epoll, &event, 1, -1, NULL) == 1);
  printf("events %x\n", event.events);
  print_read("read", ends[0]);
}
