// A program that closes every descriptor, as daemons do, is still followed afterwards.
#include "tests/conformance/check.h"

static void carry_on(void) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  printf("pipe %d %d\n", ends[0], ends[1]);
  write_text(ends[1], "still here");
  print_read("read", ends[0]);
  printf("~time %lld\n", now_ns(CLOCK_REALTIME));
}

int main(void) {
  for (int fd = 3; fd < 4096; fd++) {
    close(fd);
  }
  carry_on();
  closefrom(3);
  carry_on();
}
