// Offsets, positioned I/O and truncation.
#include "tests/conformance/check.h"

int main(void) {
  CHECK_FAILS(open("data", O_RDONLY), ENOENT);
  int fd = create_file("data", "0123456789");
  CHECK_FAILS(open("data", O_WRONLY | O_CREAT | O_EXCL, 0644), EEXIST);

  char buffer[3];
  CHECK(pwrite(fd, "abc", 3, 2) == 3 && pread(fd, buffer, 3, 3) == 3);
  printf("pread %.3s, offset %ld\n", buffer, lseek(fd, 0, SEEK_CUR));
  CHECK(lseek(fd, -4, SEEK_END) == 6);
  print_read("tail", fd);

  CHECK(ftruncate(fd, 4) == 0 && fsync(fd) == 0 && close(fd) == 0);
  print_file("data");
}
