// Threads that contend for a mutex take it in the same order on replay.
#include "tests/conformance/check.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char order[64];
static int length;

static void* work(void* name) {
  for (int i = 0; i < 10; i++) {
    CHECK(pthread_mutex_lock(&mutex) == 0);
    int place = length;
    usleep(100);  // so that the others find it held
    order[place] = *(const char*)name;
    length = place + 1;
    CHECK(pthread_mutex_unlock(&mutex) == 0);
    usleep(now_ns(CLOCK_MONOTONIC) % 300);
  }
  return NULL;
}

int main(void) {
  pthread_t threads[] = {start_thread(work, "a"), start_thread(work, "b"), start_thread(work, "c")};
  for (int i = 0; i < 3; i++) {
    join_thread(threads[i]);
  }
  printf("length %d\n~order %s\n", length, order);
}
