// The program may catch its own faults, and either mend the page or jump out.
#include <setjmp.h>
#include <sys/mman.h>

#include "tests/conformance/check.h"

static sigjmp_buf escape;
static volatile sig_atomic_t faults;

static void on_fault(int number, siginfo_t* info, void* context) {
  CHECK(number == SIGSEGV && context != NULL);
  if (++faults > 1) {
    siglongjmp(escape, 1);
  }
  CHECK(mprotect(info->si_addr, 1, PROT_READ) == 0);
}

int main(void) {
  struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
  CHECK(sigaction(SIGSEGV, &action, NULL) == 0);
  volatile char* page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(page != MAP_FAILED && *page == 0);
  printf("read after %d fault\n", faults);

  if (sigsetjmp(escape, 1) == 0) {
    *page = 1;
  }
  printf("jumped after %d faults\n~time %lld\n", faults, now_ns(CLOCK_REALTIME));
}
