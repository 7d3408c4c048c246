// A signal aimed at a waiting thread is handled by that thread.
#include "tests/conformance/check.h"

static _Thread_local volatile sig_atomic_t caught;

static void on_signal(int number) { caught = number; }

static void* await_signal(void* mask) {
  CHECK_FAILS(sigsuspend(mask), EINTR);
  printf("thread caught %d\n", caught);
  return NULL;
}

int main(void) {
  sigset_t none;
  sigemptyset(&none);
  handle(SIGUSR1, on_signal, 0);
  block_signal(SIGUSR1);

  pthread_t thread = start_thread(await_signal, &none);
  CHECK(usleep(5000) == 0);
  CHECK(pthread_kill(thread, SIGUSR1) == 0);
  join_thread(thread);
  printf("main caught %d\n", caught);
}
