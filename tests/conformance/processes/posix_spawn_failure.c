// libc learns why a spawn failed through memory that it shares with the child.
#include <spawn.h>

#include "tests/conformance/check.h"

int main(void) {
  pid_t child;
  char* arguments[] = {"program", NULL};
  CHECK(posix_spawn(&child, "./missing", NULL, NULL, arguments, environ) == ENOENT);

  CHECK(close(create_file("text", "not executable")) == 0);
  CHECK(posix_spawn(&child, "./text", NULL, NULL, arguments, environ) == EACCES);

  CHECK_FAILS(wait(NULL), ECHILD);
  puts("no child is left");
}
