// Threads that wait by yielding let each other run.
#include <sched.h>
#include <stdatomic.h>

#include "tests/conformance/check.h"

static atomic_int turn;

static void* take_turns(void* first) {
  intptr_t yields = 0;
  for (intptr_t mine = (intptr_t)first; mine < 20; mine += 2) {
    for (; turn != mine; yields++) {
      sched_yield();
    }
    turn++;
  }
  return (void*)yields;
}

int main(void) {
  pthread_t other = start_thread(take_turns, (void*)1);
  intptr_t yields = (intptr_t)take_turns((void*)0);
  yields += (intptr_t)join_thread(other);
  printf("turns %d\n~yields %ld\n", (int)turn, yields);
}
