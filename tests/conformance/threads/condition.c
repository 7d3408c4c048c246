// A timed wait ends at its deadline, or sooner if it is signalled.
#include "tests/conformance/check.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int ready;

static const char* wait_ms(clockid_t clock, long long ms) {
  long long end = now_ns(clock) + ms * 1000000;
  struct timespec deadline = {end / 1000000000, end % 1000000000};
  int error = 0;
  while (!ready && error == 0) {
    error = pthread_cond_clockwait(&changed, &mutex, clock, &deadline);
  }
  CHECK(error == 0 || (error == ETIMEDOUT && now_ns(clock) >= end));
  return error == 0 ? "signalled" : "timed out";
}

static void* announce(void* unused) {
  CHECK(usleep(5000) == 0 && pthread_mutex_lock(&mutex) == 0);
  ready = 1;
  CHECK(pthread_cond_broadcast(&changed) == 0 && pthread_mutex_unlock(&mutex) == 0);
  return unused;
}

int main(void) {
  CHECK(pthread_mutex_lock(&mutex) == 0);
  puts(wait_ms(CLOCK_REALTIME, 10));
  puts(wait_ms(CLOCK_MONOTONIC, 10));
  pthread_t thread = start_thread(announce, NULL);
  puts(wait_ms(CLOCK_MONOTONIC, 100000));
  CHECK(pthread_mutex_unlock(&mutex) == 0);
  join_thread(thread);
}
