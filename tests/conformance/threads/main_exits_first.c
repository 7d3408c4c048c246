// The process lives on after its first thread has gone.
#include "tests/conformance/check.h"

static void* outlive(void* first) {
  join_thread(*(pthread_t*)first);
  puts("outlived the first thread");
  return NULL;
}

int main(void) {
  static pthread_t first;
  first = pthread_self();
  start_thread(outlive, &first);
  pthread_exit(NULL);
}
