// Numeric addresses, there and back, and text that is not one.
#include <netdb.h>

#include "tests/conformance/check.h"

static void round_trip(const char* text) {
  struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  struct addrinfo* found;
  int error = getaddrinfo(text, "443", &hints, &found);
  if (error != 0) {
    printf("%s: %s\n", text, gai_strerror(error));
    return;
  }
  char host[NI_MAXHOST];
  char port[NI_MAXSERV];
  CHECK(getnameinfo(found->ai_addr, found->ai_addrlen, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) == 0);
  printf("%s: %s %s\n", text, host, port);
  freeaddrinfo(found);
}

int main(void) {
  round_trip("127.1");
  round_trip("::1");
  round_trip("localhost");
}
