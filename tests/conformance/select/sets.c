// select and pselect leave only the ready descriptors in their sets.
#include <sys/select.h>

#include "tests/conformance/check.h"

int main(void) {
  int idle[2];
  int busy[2];
  CHECK(pipe(idle) == 0 && pipe(busy) == 0);
  write_text(busy[1], "data");

  fd_set readable;
  fd_set writable;
  FD_ZERO(&readable);
  FD_ZERO(&writable);
  FD_SET(idle[0], &readable);
  FD_SET(busy[0], &readable);
  FD_SET(idle[1], &writable);
  int ready = select(busy[1] + 1, &readable, &writable, NULL, NULL);
  printf("%d ready: %d %d %d\n", ready, FD_ISSET(idle[0], &readable), FD_ISSET(busy[0], &readable),
         FD_ISSET(idle[1], &writable));

  CHECK(close(busy[0]) == 0);
  CHECK_FAILS(pselect(busy[1] + 1, &readable, NULL, NULL, &(struct timespec){0}, NULL), EBADF);
}
