// epoll_pwait lets a blocked signal through, and only while it waits.
#include <sys/epoll.h>

#include "tests/conformance/check.h"

static volatile sig_atomic_t calls;

static void on_signal(int number) { calls += number == SIGUSR1; }

int main(void) {
  const int epoll = epoll_create1(EPOLL_CLOEXEC);
  struct epoll_event event;
  handle(SIGUSR1, on_signal, 0);
  block_signal(SIGUSR1);
  CHECK(raise(SIGUSR1) == 0);
  CHECK(epoll_pwait(epoll, &event, 1, 1, NULL) == 0 && calls == 0);

  sigset_t set;
  sigemptyset(&set);
  CHECK_FAILS(epoll_pwait(epoll, &event, 1, -1, &set), EINTR);
  CHECK(sigprocmask(SIG_BLOCK, NULL, &set) == 0);
  printf("calls %d, blocked again %d\n", calls, sigismember(&set, SIGUSR1));
}
