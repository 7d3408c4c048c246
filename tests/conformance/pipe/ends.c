// An empty pipe, a full one, and one whose writer has gone.
#include "tests/conformance/check.h"

int main(void) {
  static char block[4096];
  int ends[2];
  CHECK(pipe2(ends, O_NONBLOCK) == 0);
  CHECK_FAILS(read(ends[0], block, 1), EAGAIN);

  int blocks = 0;
  while (write(ends[1], block, sizeof block) > 0) {
    blocks++;
  }
  CHECK(errno == EAGAIN && close(ends[1]) == 0);
  printf("full after %d blocks\n", blocks);

  while (blocks-- > 0) {
    CHECK(read(ends[0], block, sizeof block) == sizeof block);
  }
  print_read("end", ends[0]);
}
