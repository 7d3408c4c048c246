// A child that borrows the parent's memory leaves its descriptors as they were.
#include "tests/conformance/check.h"

int main(void) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions): it is what is under test
  if (child == 0) {
    dup2(ends[1], STDOUT_FILENO);
    close(ends[0]);
    execl("/bin/sh", "sh", "-c", "printf hello; exit 3", NULL);
    _exit(127);
  }

  printf("status %d\n", exit_status_of(child));
  print_read("said", ends[0]);
}
