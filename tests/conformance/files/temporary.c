// libc picks the same temporary names on replay.
#include "tests/conformance/check.h"

int main(void) {
  char file[] = "file-XXXXXX";
  int fd = mkstemp(file);
  CHECK(fd >= 0);
  write_text(fd, "scratch");
  CHECK(lseek(fd, 0, SEEK_SET) == 0);
  print_read("contents", fd);

  char folder[] = "folder-XXXXXX";
  CHECK(mkdtemp(folder) != NULL);
  printf("~names %s %s\n", file, folder);
  CHECK(unlink(file) == 0 && rmdir(folder) == 0);
}
