// A stream joins what was written, and a packet socket keeps the edges.
#include "tests/conformance/check.h"

static void send_two(int type, const char* label) {
  int ends[2];
  CHECK(socketpair(AF_UNIX, type, 0, ends) == 0);
  write_text(ends[0], "one");
  write_text(ends[0], "two");
  CHECK(close(ends[0]) == 0);
  print_read(label, ends[1]);
  print_read(label, ends[1]);
  CHECK(close(ends[1]) == 0);
}

int main(void) {
  send_two(SOCK_STREAM, "stream");
  send_two(SOCK_SEQPACKET, "packets");
}
