// Joining gives a thread's result, however it ended, and frees its stack for the next.
#include "tests/conformance/check.h"

static void* finish(void* number) {
  if ((intptr_t)number % 2 == 1) {
    pthread_exit(number);
  }
  return number;
}

static void* tell_id(void* unused) {
  CHECK(gettid() != getpid());
  printf("~thread %d\n", gettid());
  return unused;
}

int main(void) {
  intptr_t sum = 0;
  for (intptr_t number = 0; number < 300; number++) {
    sum += (intptr_t)join_thread(start_thread(finish, (void*)number));
  }
  printf("sum %ld\n", sum);
  join_thread(start_thread(tell_id, NULL));
}
