// Appends land at the end, from a descriptor and from stdio, and a replay adds none.
#include "tests/conformance/check.h"

int main(void) {
  int fd = open("journal", O_WRONLY | O_CREAT | O_APPEND, 0644);
  write_text(fd, "one ");

  FILE* file = fopen("journal", "a");
  CHECK(file != NULL && fputs("two ", file) >= 0 && fclose(file) == 0);

  CHECK(lseek(fd, 0, SEEK_SET) == 0);
  write_text(fd, "three");
  printf("offset %ld\n", lseek(fd, 0, SEEK_CUR));
  print_file("journal");
}
