// An atomic replacement: an open descriptor keeps the old file.
#include "tests/conformance/check.h"

int main(void) {
  int old = create_file("settings", "old");
  CHECK(close(create_file("settings.new", "new")) == 0);
  CHECK(link("settings.new", "backup") == 0);

  CHECK(rename("settings.new", "settings") == 0);
  CHECK_FAILS(access("settings.new", F_OK), ENOENT);
  print_file("settings");
  CHECK(lseek(old, 0, SEEK_SET) == 0);
  print_read("still open", old);

  CHECK(unlink("settings") == 0);
  CHECK_FAILS(unlink("settings"), ENOENT);
  print_file("backup");
}
