// Making, entering, listing and removing directories.
#include <dirent.h>

#include "tests/conformance/check.h"

int main(void) {
  CHECK(mkdir("outer", 0755) == 0);
  CHECK_FAILS(mkdir("outer", 0755), EEXIST);
  int outer = open("outer", O_RDONLY | O_DIRECTORY);
  CHECK(mkdirat(outer, "inner", 0755) == 0 && chdir("outer") == 0);
  CHECK(close(create_file("note", "text")) == 0);

  char here[4096];
  CHECK(getcwd(here, sizeof here) != NULL);
  printf("in %s\n", strrchr(here, '/'));

  struct dirent** entries;
  int count = scandir(".", &entries, NULL, alphasort);
  CHECK(count == 4);
  for (int i = 0; i < count; i++) {
    printf("entry %s\n", entries[i]->d_name);
    free(entries[i]);
  }
  free(entries);

  CHECK(chdir("..") == 0);
  CHECK_FAILS(rmdir("outer"), ENOTEMPTY);
  CHECK(unlinkat(outer, "inner", AT_REMOVEDIR) == 0);
  print_file("outer/note");
}
