// A repeating timer counts the ticks that were missed, and tells the time left.
#include <sys/timerfd.h>

#include "tests/conformance/check.h"

int main(void) {
  int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  struct itimerspec setting = {{.tv_nsec = 2000000}, {.tv_nsec = 2000000}};
  CHECK(timerfd_settime(timer, 0, &setting, NULL) == 0);

  uint64_t ticks;
  CHECK(read(timer, &ticks, sizeof ticks) == sizeof ticks);
  CHECK(usleep(10000) == 0);
  CHECK(read(timer, &ticks, sizeof ticks) == sizeof ticks && ticks >= 4);
  printf("~ticks %lu\n", ticks);

  CHECK(timerfd_gettime(timer, &setting) == 0);
  printf("~left %ld\n", setting.it_value.tv_nsec);
  struct itimerspec old = {0};
  CHECK(timerfd_settime(timer, 0, &(struct itimerspec){0}, &old) == 0);
  printf("interval %ld\n", old.it_interval.tv_nsec);
}
