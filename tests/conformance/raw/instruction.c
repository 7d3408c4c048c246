// The syscall instruction itself, with no libc in between, as Go and some crates use it.
#include <sys/syscall.h>

#include "tests/conformance/check.h"

static long raw(long number, long first, long second, long third) {
  long result;
  __asm__ volatile("syscall"
                   : "=a"(result)
                   : "a"(number), "D"(first), "S"(second), "d"(third)
                   : "rcx", "r11", "memory");
  return result;
}

int main(void) {
  struct timespec time = {0};
  uint64_t value = 0;
  CHECK(raw(SYS_clock_gettime, CLOCK_REALTIME, (long)&time, 0) == 0);
  CHECK(raw(SYS_getrandom, (long)&value, sizeof value, 0) == sizeof value);
  CHECK(raw(SYS_getpid, 0, 0, 0) == getpid());
  printf("~time %ld.%09ld, random %lx\n", time.tv_sec, time.tv_nsec, value);

  int ends[2] = {-1, -1};
  CHECK(raw(SYS_pipe2, (long)ends, 0, 0) == 0 && raw(SYS_write, ends[1], (long)"raw", 3) == 3);
  print_read("read", ends[0]);

  errno = 0;
  CHECK(raw(SYS_close, -1, 0, 0) == -EBADF && errno == 0);
}
