#pragma once

// Where a program's start-up ends: at the first thing that two runs must not share. Live runs are
// forked there, and every run notes whether it was, so that its replay does the same.
namespace halfdone::probe::start_up {

enum class Caller { loadingLibrary, library, program };

// What an adapter whose runtime is slow to start must offer.
struct Runtime {
  Caller (*caller)();
  // Whether the process id is wanted by name, and not by C code that only looks out for a fork.
  bool (*wants_pid)();
  // Whether `renew` can give it all the randomness that a new process would have.
  bool (*can_renew)();
  void (*renew)();
};

// Null once the start-up has ended, or if it is of no interest.
inline const Runtime* runtime = nullptr;

void before_call(long number);
// A task first waits, or starts another, so from here on an injection may come.
void before_boundary();

}  // namespace halfdone::probe::start_up
