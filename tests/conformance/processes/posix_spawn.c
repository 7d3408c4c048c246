// A spawned child gets its file actions, and exactly the environment that it was given.
#include <spawn.h>

#include "tests/conformance/check.h"

int main(void) {
  int ends[2];
  CHECK(pipe2(ends, O_CLOEXEC) == 0);
  posix_spawn_file_actions_t actions;
  CHECK(posix_spawn_file_actions_init(&actions) == 0);
  CHECK(posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO) == 0);

  pid_t child;
  char* arguments[] = {"sh", "-c", "printf %s \"$GREETING$HOME\"", NULL};
  char* environment[] = {"GREETING=hello", NULL};
  CHECK(posix_spawn(&child, "/bin/sh", &actions, NULL, arguments, environment) == 0);
  CHECK(posix_spawn_file_actions_destroy(&actions) == 0);

  printf("status %d\n", exit_status_of(child));
  print_read("said", ends[0]);
}
