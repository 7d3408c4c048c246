// Pointers come back valid, though addresses may differ between a run and its replay.
#include <sys/epoll.h>

#include "tests/conformance/check.h"

struct watch {
  int ends[2];
  const char* name;
};

int main(void) {
  static struct watch in_data = {.name = "data"};
  struct watch on_stack = {.name = "stack"};
  struct watch* on_heap = malloc(sizeof *on_heap);
  CHECK(on_heap != NULL);
  on_heap->name = "heap";
  struct watch* watches[] = {&in_data, &on_stack, on_heap};

  int epoll = epoll_create1(0);
  for (int i = 0; i < 3; i++) {
    struct epoll_event event = {EPOLLIN, {.ptr = watches[i]}};
    CHECK(pipe(watches[i]->ends) == 0);
    CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, watches[i]->ends[0], &event) == 0);
    write_text(watches[i]->ends[1], "ready");
  }

  struct epoll_event events[4];
  CHECK(epoll_wait(epoll, events, 4, -1) == 3);
  for (int i = 0; i < 3; i++) {
    const struct watch* watch = events[i].data.ptr;
    print_read(watch->name, watch->ends[0]);
  }
  free(on_heap);
}
