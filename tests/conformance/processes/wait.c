// A child is polled, killed, looked at and only then reaped.
#include <sys/resource.h>

#include "tests/conformance/check.h"

int main(void) {
  pid_t child = fork();
  if (child == 0) {
    sleep(30);
    _exit(0);
  }
  CHECK(child > 0 && waitpid(child, NULL, WNOHANG) == 0);
  CHECK(kill(child, SIGTERM) == 0);

  siginfo_t info;
  CHECK(waitid(P_PID, child, &info, WEXITED | WNOWAIT) == 0 && info.si_pid == child);
  printf("code %d, signal %d\n", info.si_code, info.si_status);

  int status;
  struct rusage usage;
  CHECK(wait4(-1, &status, 0, &usage) == child && WIFSIGNALED(status));
  printf("signal %d\n~memory %ld\n", WTERMSIG(status), usage.ru_maxrss);
  CHECK_FAILS(wait(NULL), ECHILD);
}
