// A loop that only reads the clock ends, after the same number of turns on replay.
#include "tests/conformance/check.h"

int main(void) {
  long long start = now_ns(CLOCK_MONOTONIC);
  long turns = 0;
  while (ms_since(start) < 5) {
    turns++;
  }
  printf("~turns %ld\n", turns);
}
