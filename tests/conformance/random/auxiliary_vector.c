// The random bytes that the kernel hands a new program, with no syscall.
#include <sys/auxv.h>

#include "tests/conformance/check.h"

int main(void) {
  uint64_t words[2];
  memcpy(words, (const void*)getauxval(AT_RANDOM), sizeof words);
  CHECK(words[0] != words[1]);
  printf("~random %lx %lx\n", words[0], words[1]);
}
