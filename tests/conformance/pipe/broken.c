// Writing with no reader raises SIGPIPE before the call fails.
#include "tests/conformance/check.h"

static volatile sig_atomic_t caught;

static void on_signal(int number) { caught = number; }

int main(void) {
  int ends[2];
  CHECK(pipe(ends) == 0 && close(ends[0]) == 0);
  handle(SIGPIPE, on_signal, 0);
  CHECK_FAILS(write(ends[1], "x", 1), EPIPE);
  CHECK(caught == SIGPIPE);

  handle(SIGPIPE, SIG_IGN, 0);
  CHECK_FAILS(write(ends[1], "x", 1), EPIPE);
  puts("broken twice");
}
