// A socket with a name in the file system.
#include <sys/un.h>

#include "tests/conformance/check.h"

int main(void) {
  struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = "service.sock"};
  int client = socket(AF_UNIX, SOCK_STREAM, 0);
  CHECK_FAILS(connect(client, (struct sockaddr*)&address, sizeof address), ENOENT);

  int listener = socket(AF_UNIX, SOCK_STREAM, 0);
  CHECK(bind(listener, (struct sockaddr*)&address, sizeof address) == 0);
  CHECK(listen(listener, 1) == 0);
  struct stat status;
  CHECK(stat(address.sun_path, &status) == 0 && S_ISSOCK(status.st_mode));

  CHECK(connect(client, (struct sockaddr*)&address, sizeof address) == 0);
  int server = accept(listener, NULL, NULL);
  write_text(client, "hello");
  print_read("server", server);

  struct sockaddr_un peer = {0};
  CHECK(getpeername(client, (struct sockaddr*)&peer, &(socklen_t){sizeof peer}) == 0);
  printf("peer %s\n", peer.sun_path);
  CHECK(unlink(address.sun_path) == 0);
}
