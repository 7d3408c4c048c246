// A child's exit raises SIGCHLD, on replay too, where there is no child.
#include "tests/conformance/check.h"

static volatile sig_atomic_t caught;

static void on_signal(int number) { caught = number; }

int main(void) {
  handle(SIGCHLD, on_signal, 0);
  block_signal(SIGCHLD);
  pid_t child = fork();
  if (child == 0) {
    usleep(10000);
    _exit(5);
  }

  sigset_t none;
  sigemptyset(&none);
  CHECK_FAILS(sigsuspend(&none), EINTR);
  printf("caught %d, status %d\n", caught, exit_status_of(child));
}
