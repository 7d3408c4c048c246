// A counter is read whole, and a semaphore one at a time.
#include <sys/eventfd.h>

#include "tests/conformance/check.h"

static void add_and_drain(int flags, const char* label) {
  int fd = eventfd(1, EFD_NONBLOCK | flags);
  CHECK(eventfd_write(fd, 2) == 0);
  CHECK(poll(&(struct pollfd){fd, POLLIN}, 1, 0) == 1);
  eventfd_t value;
  while (eventfd_read(fd, &value) == 0) {
    printf("%s %lu\n", label, value);
  }
  CHECK(errno == EAGAIN);
  CHECK_FAILS(read(fd, &value, 4), EINVAL);
}

int main(void) {
  add_and_drain(0, "counter");
  add_and_drain(EFD_SEMAPHORE, "semaphore");
}
