// Detached threads finish by themselves, and one that never does cannot keep the process alive.
#include <semaphore.h>

#include "tests/conformance/check.h"

static sem_t finished;
static sem_t never;

static void* finish(void* unused) {
  CHECK(sem_post(&finished) == 0);
  return unused;
}

static void* linger(void* unused) {
  sem_wait(&never);
  return unused;
}

int main(void) {
  CHECK(sem_init(&finished, 0, 0) == 0 && sem_init(&never, 0, 0) == 0);
  CHECK(pthread_detach(start_thread(linger, NULL)) == 0);
  for (int i = 0; i < 20; i++) {
    CHECK(pthread_detach(start_thread(finish, NULL)) == 0);
  }
  for (int i = 0; i < 20; i++) {
    CHECK(sem_wait(&finished) == 0);
  }
  puts("all finished but one");
}
