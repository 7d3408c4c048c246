// /dev/urandom, through a descriptor and through stdio.
#include "tests/conformance/check.h"

int main(void) {
  uint64_t first = 0;
  uint64_t second = 0;
  int fd = open("/dev/urandom", O_RDONLY);
  CHECK(read(fd, &first, sizeof first) == sizeof first);

  FILE* file = fopen("/dev/urandom", "rb");
  CHECK(file != NULL && fread(&second, sizeof second, 1, file) == 1);
  CHECK(fclose(file) == 0);

  CHECK(first != second);
  printf("~random %lx %lx\n", first, second);
}
