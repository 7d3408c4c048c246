// The child of a threaded program has one thread, and can start others.
#include "tests/conformance/check.h"

static int ends[2];

static void* await_child(void* unused) {
  print_read("thread", ends[0]);
  return unused;
}

static void* greet_parent(void* unused) {
  write_text(ends[1], "from the child's thread");
  return unused;
}

int main(void) {
  CHECK(pipe(ends) == 0);
  pthread_t thread = start_thread(await_child, NULL);
  CHECK(usleep(5000) == 0);

  pid_t child = fork();
  if (child == 0) {
    join_thread(start_thread(greet_parent, NULL));
    _exit(0);
  }
  join_thread(thread);
  printf("status %d\n", exit_status_of(child));
}
