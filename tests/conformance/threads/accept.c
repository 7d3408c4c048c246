// A server thread blocks in accept and then in read, while the client runs.
#include "tests/conformance/check.h"

static void* serve(void* listener) {
  int connection = accept(*(int*)listener, NULL, NULL);
  char request[8];
  CHECK(recv(connection, request, sizeof request, MSG_WAITALL) == sizeof request);
  printf("request %.8s\n", request);
  write_text(connection, "done");
  return NULL;
}

int main(void) {
  struct sockaddr_in address;
  int listener = bind_loopback(SOCK_STREAM, &address);
  CHECK(listen(listener, 1) == 0);
  pthread_t server = start_thread(serve, &listener);
  CHECK(usleep(5000) == 0);

  int client = socket(AF_INET, SOCK_STREAM, 0);
  CHECK(connect(client, (struct sockaddr*)&address, sizeof address) == 0);
  write_text(client, "half");
  CHECK(usleep(5000) == 0);
  write_text(client, "more");
  print_read("reply", client);
  join_thread(server);
}
