// A blocked signal waits, merges with its repeats, and arrives when it is let through.
#include "tests/conformance/check.h"

static volatile sig_atomic_t calls;

static void on_signal(int number) { calls += number == SIGUSR1; }

int main(void) {
  handle(SIGUSR1, on_signal, 0);
  sigset_t blocked = block_signal(SIGUSR1);
  CHECK(raise(SIGUSR1) == 0 && raise(SIGUSR1) == 0);

  sigset_t set;
  CHECK(sigpending(&set) == 0);
  printf("pending %d, calls %d\n", sigismember(&set, SIGUSR1), calls);
  CHECK(sigprocmask(SIG_UNBLOCK, &blocked, NULL) == 0);
  printf("unblocked, calls %d\n", calls);

  block_signal(SIGUSR1);
  CHECK(raise(SIGUSR1) == 0);
  sigemptyset(&set);
  CHECK_FAILS(sigsuspend(&set), EINTR);
  CHECK(sigprocmask(SIG_BLOCK, NULL, &set) == 0);
  printf("suspended, calls %d, blocked again %d\n", calls, sigismember(&set, SIGUSR1));
}
