// Every way of reading a clock, most of which go through the vDSO.
#include <sys/resource.h>
#include <sys/times.h>

#include "tests/conformance/check.h"

int main(void) {
  const clockid_t clocks[] = {CLOCK_REALTIME, CLOCK_MONOTONIC,          CLOCK_MONOTONIC_COARSE,
                              CLOCK_BOOTTIME, CLOCK_PROCESS_CPUTIME_ID, CLOCK_THREAD_CPUTIME_ID};
  for (size_t i = 0; i < sizeof clocks / sizeof *clocks; i++) {
    long long first = now_ns(clocks[i]);
    long long second = now_ns(clocks[i]);
    CHECK(second >= first);
    printf("~clock %d: %lld %lld\n", clocks[i], first, second);
  }

  struct timeval day;
  CHECK(gettimeofday(&day, NULL) == 0);
  time_t seconds = time(NULL);
  CHECK(labs(seconds - day.tv_sec) < 10);
  printf("~day %ld.%06ld %ld\n", day.tv_sec, day.tv_usec, seconds);

  struct rusage usage;
  struct tms ticks;
  CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
  printf("~used %ld %ld %ld\n", usage.ru_stime.tv_usec, clock(), times(&ticks));

  struct timespec resolution;
  CHECK(clock_getres(CLOCK_MONOTONIC, &resolution) == 0);
  printf("resolution %ld\n", resolution.tv_nsec);
  CHECK_FAILS(clock_gettime(12345, &resolution), EINVAL);
}
