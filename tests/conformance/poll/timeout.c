// poll and ppoll wait out their timeouts, and libc's ppoll leaves its argument alone.
#include "tests/conformance/check.h"

int main(void) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  struct pollfd idle = {ends[0], POLLIN};
  long long start = now_ns(CLOCK_MONOTONIC);

  CHECK(poll(&idle, 1, 10) == 0 && ms_since(start) >= 10);
  CHECK(poll(NULL, 0, 10) == 0 && ms_since(start) >= 20);
  struct timespec limit = {.tv_nsec = 10000000};
  CHECK(ppoll(&idle, 1, &limit, NULL) == 0 && ms_since(start) >= 30);
  printf("limit %ld, events %x\n", limit.tv_nsec, idle.revents);
}
