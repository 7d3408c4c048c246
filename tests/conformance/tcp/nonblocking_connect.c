// Connect and accept as an event loop does, with the addresses and options that it asks for.
#include <netinet/tcp.h>

#include "tests/conformance/check.h"

int main(void) {
  struct sockaddr_in address;
  int listener = bind_loopback(SOCK_STREAM | SOCK_NONBLOCK, &address);
  CHECK(listen(listener, 1) == 0);
  CHECK_FAILS(accept(listener, NULL, NULL), EAGAIN);

  int client = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  CHECK(connect(client, (struct sockaddr*)&address, sizeof address) == 0 || errno == EINPROGRESS);
  CHECK(poll(&(struct pollfd){client, POLLOUT}, 1, -1) == 1);
  int value = -1;
  socklen_t size = sizeof value;
  CHECK(getsockopt(client, SOL_SOCKET, SO_ERROR, &value, &size) == 0 && value == 0);
  CHECK(setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
  CHECK(getsockopt(client, IPPROTO_TCP, TCP_NODELAY, &value, &size) == 0);
  printf("no delay %d\n", value);

  struct sockaddr_in peer;
  size = sizeof peer;
  CHECK(poll(&(struct pollfd){listener, POLLIN}, 1, -1) == 1);
  int server = accept4(listener, (struct sockaddr*)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
  CHECK((fcntl(server, F_GETFL) & O_NONBLOCK) && fcntl(server, F_GETFD) == FD_CLOEXEC);
  printf("peer %s\n~port %d\n", inet_ntoa(peer.sin_addr), ntohs(peer.sin_port));
  CHECK(getpeername(client, (struct sockaddr*)&peer, &size) == 0);
  CHECK(peer.sin_port == address.sin_port);
}
