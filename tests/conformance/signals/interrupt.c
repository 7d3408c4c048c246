// Without SA_RESTART, a signal ends each kind of wait with EINTR.
#include <sys/epoll.h>

#include "tests/conformance/check.h"

static volatile sig_atomic_t calls;

static void on_alarm(int number) { calls += number == SIGALRM; }

int main(void) {
  int ends[2];
  char byte;
  CHECK(pipe(ends) == 0);
  handle(SIGALRM, on_alarm, 0);
  alarm_every_ms(10);

  struct epoll_event event;
  struct timespec left = {0};
  CHECK_FAILS(read(ends[0], &byte, 1), EINTR);
  CHECK_FAILS(poll(&(struct pollfd){ends[0], POLLIN}, 1, -1), EINTR);
  CHECK_FAILS(epoll_wait(epoll_create1(0), &event, 1, -1), EINTR);
  CHECK_FAILS(nanosleep(&(struct timespec){.tv_sec = 100}, &left), EINTR);

  alarm_every_ms(0);
  CHECK(calls >= 4 && left.tv_sec > 50);
  printf("~left %ld.%09ld\n", left.tv_sec, left.tv_nsec);
}
