// Datagrams keep their edges and their sender, and a long one is cut.
#include "tests/conformance/check.h"

int main(void) {
  struct sockaddr_in from;
  struct sockaddr_in to;
  int sender = bind_loopback(SOCK_DGRAM, &from);
  int receiver = bind_loopback(SOCK_DGRAM, &to);
  const char* const texts[] = {"one", "", "far too long"};
  for (int i = 0; i < 3; i++) {
    CHECK(sendto(sender, texts[i], strlen(texts[i]), 0, (struct sockaddr*)&to, sizeof to) >= 0);
  }

  // With MSG_TRUNC the result is the datagram's length, which may be more than was stored.
  for (int i = 0; i < 3; i++) {
    char buffer[16] = {0};
    struct sockaddr_in peer;
    socklen_t size = sizeof peer;
    ssize_t length = recvfrom(receiver, buffer, 4, MSG_TRUNC, (struct sockaddr*)&peer, &size);
    CHECK(size == sizeof peer && peer.sin_port == from.sin_port);
    printf("%zd \"%s\"\n", length, buffer);
  }
}
