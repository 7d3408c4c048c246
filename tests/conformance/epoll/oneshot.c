// A one-shot descriptor stays quiet until it is armed again, here with new data.
#include <sys/epoll.h>

#include "tests/conformance/check.h"

int main(void) {
  int ends[2];
  int epoll = epoll_create1(0);
  CHECK(pipe(ends) == 0);
  write_text(ends[1], "data");

  for (uint64_t round = 0; round < 3; round++) {
    struct epoll_event event = {EPOLLIN | EPOLLONESHOT, {.u64 = round << 40}};
    CHECK(epoll_ctl(epoll, round == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, ends[0], &event) == 0);
    event = (struct epoll_event){0};
    CHECK(epoll_wait(epoll, &event, 1, -1) == 1);
    printf("events %x, data %lx\n", event.events, event.data.u64);
    CHECK(epoll_wait(epoll, &event, 1, 0) == 0);
  }
}
