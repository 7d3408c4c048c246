// Relative and absolute sleeps last at least as long as asked, by the program's own clock.
#include "tests/conformance/check.h"

int main(void) {
  long long start = now_ns(CLOCK_MONOTONIC);
  CHECK(nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL) == 0);
  CHECK(ms_since(start) >= 10);
  CHECK(usleep(10000) == 0);
  CHECK(ms_since(start) >= 20);

  long long end = now_ns(CLOCK_REALTIME) + 10000000;
  struct timespec deadline = {end / 1000000000, end % 1000000000};
  CHECK(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &deadline, NULL) == 0);
  CHECK(now_ns(CLOCK_REALTIME) >= end);

  CHECK_FAILS(nanosleep(&(struct timespec){.tv_nsec = -1}, NULL), EINVAL);
  printf("~slept %lld ns\n", now_ns(CLOCK_MONOTONIC) - start);
}
