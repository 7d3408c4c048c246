// A name from /etc/hosts, for which libc opens files and sockets of its own.
#include <netdb.h>

#include "tests/conformance/check.h"

int main(void) {
  struct addrinfo hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  struct addrinfo* found;
  CHECK(getaddrinfo("localhost", "8080", &hints, &found) == 0);
  for (const struct addrinfo* each = found; each != NULL; each = each->ai_next) {
    const struct sockaddr_in* address = (const struct sockaddr_in*)each->ai_addr;
    printf("%s:%d\n", inet_ntoa(address->sin_addr), ntohs(address->sin_port));
  }
  freeaddrinfo(found);

  // Sorting addresses of both families makes libc ask the kernel about its interfaces.
  hints.ai_family = AF_UNSPEC;
  CHECK(getaddrinfo(NULL, "8080", &hints, &found) == 0);
  for (const struct addrinfo* each = found; each != NULL; each = each->ai_next) {
    printf("family %d\n", each->ai_family);
  }
  freeaddrinfo(found);
}
