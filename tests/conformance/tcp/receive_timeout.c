// A blocking read gives up after the socket's own timeout.
#include "tests/conformance/check.h"

int main(void) {
  int ends[2];
  char byte;
  tcp_pair(ends);
  struct timeval limit = {.tv_usec = 20000};
  CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0);

  long long start = now_ns(CLOCK_MONOTONIC);
  CHECK_FAILS(read(ends[0], &byte, 1), EAGAIN);
  CHECK(ms_since(start) >= 10);  // the kernel counts this one in ticks
  puts("timed out");
}
