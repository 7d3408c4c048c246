// sendfile moves either the offset that it is given or the file's own.
#include <sys/sendfile.h>

#include "tests/conformance/check.h"

int main(void) {
  int ends[2];
  tcp_pair(ends);
  int fd = create_file("data", "0123456789");
  CHECK(lseek(fd, 0, SEEK_SET) == 0);

  off_t offset = 6;
  CHECK(sendfile(ends[0], fd, &offset, 100) == 4);
  printf("offset %ld\n", offset);
  print_read("socket", ends[1]);

  CHECK(sendfile(ends[0], fd, NULL, 3) == 3);
  print_read("socket", ends[1]);
  print_read("rest of file", fd);
}
