// Blocked signals are taken as values, with no handler.
#include "tests/conformance/check.h"

int main(void) {
  sigset_t user = block_signal(SIGUSR1);
  CHECK_FAILS(sigtimedwait(&user, NULL, &(struct timespec){.tv_nsec = 5000000}), EAGAIN);

  siginfo_t info;
  CHECK(sigqueue(getpid(), SIGUSR1, (union sigval){.sival_int = 42}) == 0);
  CHECK(sigwaitinfo(&user, &info) == SIGUSR1);
  printf("value %d\n", info.si_value.sival_int);

  int number;
  sigset_t timer = block_signal(SIGALRM);
  alarm_every_ms(10);
  CHECK(sigwait(&timer, &number) == 0);
  printf("took %d\n", number);
}
