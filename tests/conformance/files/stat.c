// What the stat family says of a new file and of a link to it.
#include "tests/conformance/check.h"

int main(void) {
  int fd = create_file("data", "hello");
  CHECK(fchmod(fd, 0754) == 0 && symlink("data", "link") == 0);

  struct stat by_fd;
  struct stat by_link;
  CHECK(fstat(fd, &by_fd) == 0 && stat("link", &by_link) == 0 && by_fd.st_ino == by_link.st_ino);
  printf("mode %o, size %ld\n", by_fd.st_mode, by_fd.st_size);
  printf("~inode %lu, changed %ld.%09ld\n", by_fd.st_ino, by_fd.st_mtime, by_fd.st_mtim.tv_nsec);

  char target[16];
  CHECK(lstat("link", &by_link) == 0 && S_ISLNK(by_link.st_mode));
  CHECK(readlink("link", target, sizeof target) == 4);
  printf("link to %.4s\n", target);

  struct statx extended;
  CHECK(statx(AT_FDCWD, "data", 0, STATX_SIZE, &extended) == 0 && extended.stx_size == 5);
  CHECK(access("data", X_OK) == 0);
  CHECK_FAILS(stat("data/below", &by_fd), ENOTDIR);
}
