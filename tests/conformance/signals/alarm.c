// An alarm can be called off, and one that is not wakes a program with nothing else to wait for.
#include "tests/conformance/check.h"

static volatile sig_atomic_t caught;

static void on_alarm(int number) { caught = number; }

int main(void) {
  handle(SIGALRM, on_alarm, 0);
  CHECK(alarm(100) == 0);
  long long start = now_ns(CLOCK_MONOTONIC);
  CHECK(alarm(1) > 50);

  CHECK_FAILS(pause(), EINTR);
  CHECK(ms_since(start) >= 1000);
  printf("caught %d\n", caught);
}
