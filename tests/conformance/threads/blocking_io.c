// A write larger than its pipe or socket can hold lets the reading thread run, and ends whole.
#include "tests/conformance/check.h"

static char sent[1 << 20];
static char received[sizeof sent];

static void* write_all(void* fd) {
  CHECK(write(*(int*)fd, sent, sizeof sent) == sizeof sent);
  return NULL;
}

static void transfer(const char* label, int ends[2]) {
  memset(received, 0, sizeof received);
  pthread_t writer = start_thread(write_all, &ends[1]);
  int reads = 0;
  for (size_t total = 0; total < sizeof received; reads++) {
    ssize_t size = read(ends[0], received + total, sizeof received - total);
    CHECK(size > 0);
    total += size;
  }
  join_thread(writer);
  CHECK(memcmp(sent, received, sizeof sent) == 0);
  printf("~%s took %d reads\n", label, reads);
}

int main(void) {
  for (size_t i = 0; i < sizeof sent; i++) {
    sent[i] = (char)(i % 251);
  }
  int ends[2];
  CHECK(pipe(ends) == 0);
  transfer("pipe", ends);
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  transfer("socket", ends);
}
