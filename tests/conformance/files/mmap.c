// A store through a shared mapping reaches the file, and one through a private mapping does not.
#include <sys/mman.h>

#include "tests/conformance/check.h"

static void store(int fd, int sharing, char letter) {
  char* bytes = mmap(NULL, 5, PROT_READ | PROT_WRITE, sharing, fd, 0);
  CHECK(bytes != MAP_FAILED);
  printf("mapped %.5s\n", bytes);
  bytes[0] = letter;
  CHECK(msync(bytes, 5, MS_SYNC) == 0 && munmap(bytes, 5) == 0);
  print_file("data");
}

int main(void) {
  int fd = create_file("data", "hello");
  store(fd, MAP_SHARED, 'j');
  store(fd, MAP_PRIVATE, 'c');
}
