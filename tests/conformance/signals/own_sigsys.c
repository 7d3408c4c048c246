// The program may handle and block SIGSYS, on which the probe's trap depends.
#include <sys/random.h>

#include "tests/conformance/check.h"

static volatile sig_atomic_t calls;

static void on_signal(int number) { calls += number == SIGSYS; }

// getentropy makes its syscall from inside libc, where no wrapper sees it.
static void print_random(void) {
  uint64_t value;
  CHECK(getentropy(&value, sizeof value) == 0);
  printf("~random %lx\n", value);
}

int main(void) {
  struct sigaction old;
  CHECK(sigaction(SIGSYS, NULL, &old) == 0 && old.sa_handler == SIG_DFL);
  handle(SIGSYS, on_signal, 0);
  print_random();
  CHECK(raise(SIGSYS) == 0);
  printf("calls %d\n", calls);

  sigset_t set;
  sigfillset(&set);
  CHECK(sigprocmask(SIG_SETMASK, &set, NULL) == 0);
  print_random();
  CHECK(sigprocmask(SIG_BLOCK, NULL, &set) == 0);
  printf("blocked %d, calls %d\n", sigismember(&set, SIGSYS), calls);
}
