// With SA_RESTART a read goes on, and here gets what the handler wrote.
#include "tests/conformance/check.h"

static int ends[2];
static volatile sig_atomic_t calls;

static void on_alarm(int number) {
  if (number == SIGALRM && ++calls == 3) {
    write_text(ends[1], "from the handler");
  }
}

int main(void) {
  CHECK(pipe(ends) == 0);
  handle(SIGALRM, on_alarm, SA_RESTART);
  alarm_every_ms(10);
  print_read("read", ends[0]);
  alarm_every_ms(0);
  CHECK(calls >= 3);
}
