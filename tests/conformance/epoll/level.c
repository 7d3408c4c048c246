// A level-triggered descriptor is reported for as long as it has data.
#include <sys/epoll.h>

#include "tests/conformance/check.h"

int main(void) {
  int ends[2];
  int epoll = epoll_create1(EPOLL_CLOEXEC);
  CHECK(pipe(ends) == 0);
  struct epoll_event event = {EPOLLIN, {.fd = ends[0]}};
  CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &event) == 0);
  CHECK_FAILS(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &event), EEXIST);

  long long start = now_ns(CLOCK_MONOTONIC);
  CHECK(epoll_wait(epoll, &event, 1, 10) == 0 && ms_since(start) >= 10);

  write_text(ends[1], "data");
  for (int i = 0; i < 2; i++) {
    event = (struct epoll_event){0};
    CHECK(epoll_wait(epoll, &event, 1, -1) == 1 && event.data.fd == ends[0]);
    printf("events %x\n", event.events);
  }

  CHECK(epoll_ctl(epoll, EPOLL_CTL_DEL, ends[0], NULL) == 0);
  CHECK(epoll_wait(epoll, &event, 1, 0) == 0);
}
