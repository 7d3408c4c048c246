// What a child writes, and how it exits, reach the parent.
#include "tests/conformance/check.h"

int main(void) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  pid_t parent = getpid();
  pid_t child = fork();
  if (child == 0) {
    dprintf(ends[1], "%d at %lld", getpid(), now_ns(CLOCK_REALTIME));
    _exit(getppid() == parent ? 7 : 1);
  }

  CHECK(close(ends[1]) == 0);
  printf("status %d\n~child %d\n", exit_status_of(child), child);
  print_read("~said", ends[0]);
  print_read("end", ends[0]);
}
