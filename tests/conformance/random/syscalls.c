// Random bytes from the kernel, asked for directly and from inside libc.
#include <sys/random.h>

#include "tests/conformance/check.h"

int main(void) {
  uint64_t first = 0;
  uint64_t second = 0;
  CHECK(getrandom(&first, sizeof first, 0) == sizeof first);
  CHECK(getentropy(&second, sizeof second) == 0);
  CHECK(first != second);
  printf("~random %lx %lx\n", first, second);

  static uint64_t many[8192];
  uint64_t folded = 0;
  CHECK(getrandom(many, sizeof many, GRND_NONBLOCK) == sizeof many);
  for (size_t i = 0; i < sizeof many / sizeof *many; i++) {
    folded ^= many[i];
  }
  printf("~folded %lx\n", folded);
  CHECK_FAILS(getrandom(&first, sizeof first, 0x1000), EINVAL);
}
