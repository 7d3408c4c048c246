// Blocking sockets: a request, a peek, a reply, and a half close.
#include "tests/conformance/check.h"

int main(void) {
  int ends[2];
  char buffer[4];
  tcp_pair(ends);

  CHECK(send(ends[0], "ping", 4, 0) == 4);
  CHECK(recv(ends[1], buffer, 2, MSG_PEEK) == 2);
  printf("peeked %.2s\n", buffer);
  CHECK(recv(ends[1], buffer, 4, MSG_WAITALL) == 4);
  printf("request %.4s\n", buffer);
  CHECK_FAILS(recv(ends[1], buffer, 4, MSG_DONTWAIT), EAGAIN);

  CHECK(shutdown(ends[0], SHUT_WR) == 0);
  print_read("after shutdown", ends[1]);
  write_text(ends[1], "pong");
  print_read("reply", ends[0]);
  CHECK_FAILS(send(ends[0], "more", 4, MSG_NOSIGNAL), EPIPE);
}
