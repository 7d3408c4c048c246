// Shell commands, whose output reaches the parent through a file and through a pipe.
#include "tests/conformance/check.h"

int main(void) {
  int status = system("printf $$ > made; exit 4");
  CHECK(WIFEXITED(status));
  printf("status %d\n", WEXITSTATUS(status));
  print_read("~file", open("made", O_RDONLY));

  char line[32];
  FILE* output = popen("echo hello | tr a-z A-Z", "r");
  CHECK(output != NULL && fgets(line, sizeof line, output) != NULL);
  printf("piped %s", line);
  CHECK(pclose(output) == 0);
}
