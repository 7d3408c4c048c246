// Each entry gets its own answer: readable, writable, hung up, ignored or invalid.
#include "tests/conformance/check.h"

int main(void) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  struct pollfd fds[] = {{ends[0], POLLIN}, {ends[1], POLLOUT}, {-1, POLLIN, POLLERR}};

  for (int step = 0; step < 3; step++) {
    if (step == 1) {
      write_text(ends[1], "data");
    } else if (step == 2) {
      CHECK(close(ends[1]) == 0);
    }
    int ready = poll(fds, 3, -1);
    printf("%d ready: %x %x %x\n", ready, fds[0].revents, fds[1].revents, fds[2].revents);
  }
}
