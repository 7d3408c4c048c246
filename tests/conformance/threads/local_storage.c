// Each thread keeps its own variables across a switch, and its destructors run.
#include <stdatomic.h>

#include "tests/conformance/check.h"

static _Thread_local intptr_t own = -1;
static pthread_key_t key;
static pthread_barrier_t barrier;
static atomic_long destroyed;

static void destroy(void* number) { destroyed += (intptr_t)number; }

static void* work(void* number) {
  CHECK(own == -1 && pthread_setspecific(key, number) == 0);
  own = (intptr_t)number;
  pthread_barrier_wait(&barrier);
  CHECK(own == (intptr_t)number && pthread_getspecific(key) == number);
  return NULL;
}

int main(void) {
  CHECK(pthread_key_create(&key, destroy) == 0 && pthread_barrier_init(&barrier, NULL, 2) == 0);
  pthread_t first = start_thread(work, (void*)1);
  pthread_t second = start_thread(work, (void*)2);
  join_thread(first);
  join_thread(second);
  printf("own %ld, destroyed %ld\n", own, (long)destroyed);
}
