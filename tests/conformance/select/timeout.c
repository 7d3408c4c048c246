// On a timeout, select clears its sets and reports that no time is left.
#include <sys/select.h>

#include "tests/conformance/check.h"

int main(void) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  fd_set readable;
  FD_ZERO(&readable);
  FD_SET(ends[0], &readable);

  struct timeval limit = {.tv_usec = 10000};
  long long start = now_ns(CLOCK_MONOTONIC);
  CHECK(select(ends[0] + 1, &readable, NULL, NULL, &limit) == 0 && ms_since(start) >= 10);
  printf("set %d, left %ld\n", FD_ISSET(ends[0], &readable), limit.tv_usec);
}
