// A handler runs before kill returns, learns who sent the signal, and can be one-shot.
#include "tests/conformance/check.h"

static volatile sig_atomic_t calls;
static volatile sig_atomic_t sender;

static void on_signal(int number, siginfo_t* info, void* context) {
  calls += number == SIGUSR1 && context != NULL;
  sender = info->si_pid;
}

int main(void) {
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
  CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
  CHECK(kill(getpid(), SIGUSR1) == 0 && calls == 1 && sender == getpid());

  struct sigaction old;
  action.sa_flags |= SA_RESETHAND;
  CHECK(sigaction(SIGUSR1, &action, &old) == 0 && old.sa_sigaction == on_signal);
  CHECK(raise(SIGUSR1) == 0);
  CHECK(sigaction(SIGUSR1, NULL, &old) == 0 && old.sa_handler == SIG_DFL);
  printf("calls %d\n~sender %d\n", calls, sender);
}
