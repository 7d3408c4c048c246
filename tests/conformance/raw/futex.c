// Futexes through libc's syscall(), as Rust's standard library uses them.
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "tests/conformance/check.h"

static atomic_int word;

static long futex(int operation, int value, const struct timespec* timeout) {
  return syscall(SYS_futex, &word, operation, value, timeout, NULL, 0);
}

static void* wake(void* unused) {
  CHECK(usleep(5000) == 0);
  word = 1;
  CHECK(futex(FUTEX_WAKE_PRIVATE, 1, NULL) >= 0);
  return unused;
}

int main(void) {
  CHECK_FAILS(futex(FUTEX_WAIT_PRIVATE, 1, NULL), EAGAIN);
  CHECK_FAILS(futex(FUTEX_WAIT_PRIVATE, 0, &(struct timespec){.tv_nsec = 5000000}), ETIMEDOUT);
  CHECK(futex(FUTEX_WAKE_PRIVATE, 1, NULL) == 0);

  pthread_t thread = start_thread(wake, NULL);
  while (word == 0) {
    futex(FUTEX_WAIT_PRIVATE, 0, NULL);
  }
  join_thread(thread);
  puts("woken");
}
