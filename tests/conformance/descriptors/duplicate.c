// New descriptors take the lowest free number, and a copy keeps its pipe open.
#include "tests/conformance/check.h"

int main(void) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  int lowest = dup(ends[1]);
  int above = fcntl(ends[1], F_DUPFD_CLOEXEC, 50);
  CHECK(dup3(ends[1], 900, O_CLOEXEC) == 900);
  printf("pipe %d %d, copies %d %d\n", ends[0], ends[1], lowest, above);
  printf("flags %d %d\n", fcntl(lowest, F_GETFD), fcntl(900, F_GETFD));

  CHECK(close(ends[1]) == 0 && close(lowest) == 0 && close(above) == 0);
  CHECK_FAILS(close(above), EBADF);
  write_text(900, "last copy");
  CHECK(close(900) == 0);
  print_read("read", ends[0]);
  print_read("end", ends[0]);
}
