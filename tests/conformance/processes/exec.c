// A process is followed through a failed exec and a successful one.
#include "tests/conformance/check.h"

int main(int count, char** arguments) {
  // Only the second image prints, so the output is the same whichever one a replay starts from.
  if (count == 2) {
    CHECK(strtol(arguments[1], NULL, 10) == getpid());
    printf("second image\n~process %d at %lld\n", getpid(), now_ns(CLOCK_REALTIME));
    return 0;
  }

  char pid[16];
  snprintf(pid, sizeof pid, "%d", getpid());
  CHECK_FAILS(execl("./missing", "missing", NULL), ENOENT);
  execl(arguments[0], arguments[0], pid, NULL);
  return 1;
}
