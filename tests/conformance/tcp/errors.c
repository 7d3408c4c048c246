// A refused connection, a port in use, and a reset.
#include "tests/conformance/check.h"

int main(void) {
  // Bound and not listening: the port is this program's, and nothing answers on it.
  struct sockaddr_in address;
  bind_loopback(SOCK_STREAM, &address);
  int other = socket(AF_INET, SOCK_STREAM, 0);
  CHECK_FAILS(bind(other, (struct sockaddr*)&address, sizeof address), EADDRINUSE);
  CHECK_FAILS(connect(other, (struct sockaddr*)&address, sizeof address), ECONNREFUSED);
  puts("refused");

  int ends[2];
  char byte;
  tcp_pair(ends);
  struct linger abrupt = {.l_onoff = 1, .l_linger = 0};
  CHECK(setsockopt(ends[0], SOL_SOCKET, SO_LINGER, &abrupt, sizeof abrupt) == 0);
  CHECK(close(ends[0]) == 0);
  CHECK_FAILS(read(ends[1], &byte, 1), ECONNRESET);
  puts("reset");
}
