// Writes are cut short once the buffers fill, and every byte written arrives.
#include "tests/conformance/check.h"

int main(void) {
  static char block[50000];
  int ends[2];
  tcp_pair(ends);
  memset(block, 'x', sizeof block);
  CHECK(fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0);

  long sent = 0;
  ssize_t size;
  while ((size = write(ends[0], block, sizeof block)) > 0) {
    sent += size;
  }
  CHECK(errno == EAGAIN && close(ends[0]) == 0);

  long received = 0;
  int reads = 0;
  while ((size = read(ends[1], block, sizeof block)) > 0) {
    CHECK(block[0] == 'x' && block[size - 1] == 'x');
    received += size;
    reads++;
  }
  CHECK(size == 0 && received == sent);
  printf("~%ld bytes in %d reads\n", received, reads);
}
