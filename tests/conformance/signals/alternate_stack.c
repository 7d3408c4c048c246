// A handler runs on the program's alternate stack only if it asked to.
#include "tests/conformance/check.h"

static char stack[1 << 17];
static volatile sig_atomic_t on_alternate;

static void on_signal(int number) {
  on_alternate = (uintptr_t)&number - (uintptr_t)stack < sizeof stack;
}

int main(void) {
  stack_t old;
  CHECK(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, &old) == 0);
  CHECK(old.ss_flags == SS_DISABLE);

  handle(SIGUSR1, on_signal, SA_ONSTACK);
  CHECK(raise(SIGUSR1) == 0);
  printf("asked %d\n", on_alternate);
  handle(SIGUSR1, on_signal, 0);
  CHECK(raise(SIGUSR1) == 0);
  printf("did not ask %d\n", on_alternate);

  CHECK(sigaltstack(NULL, &old) == 0 && old.ss_sp == stack && old.ss_size == sizeof stack);
}
