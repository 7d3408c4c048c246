#pragma once

#include <array>
#include <initializer_list>

#include "recorder/probe/backend.hpp"
#include "recorder/probe/sys.hpp"

namespace halfdone::probe {

using Handler = long (*)(const Syscall&);

// A call with no handler goes to the kernel unlogged: memory management, mostly.
class HandlerTable {
 public:
  void set(std::initializer_list<long> numbers, Handler handler) {
    for (const long number : numbers) {
      handlers_[number] = handler;
    }
  }
  [[nodiscard]] Handler find(long number) const {
    return static_cast<std::size_t>(number) < handlers_.size() ? handlers_[number] : nullptr;
  }

 private:
  std::array<Handler, 512> handlers_{};
};

// Takes over the process. Returns false if the kernel has no Syscall User Dispatch.
bool start_intercepting(Backend& answers);

// A forked child starts without the trap.
bool arm_trap();

inline bool is_intercepting() { return threads::is_managed(); }

// Both the wrappers and the trap come here.
long dispatch(const Syscall& call);

// Counts a call that cannot block, so that a thread that polls with them lets the others run.
void count_idle_call();
void reset_idle_calls();

// Set by an adapter that waits for its runtime to come up; called when a file is looked for.
inline void (*on_path_lookup)() = nullptr;

// The last error that a call returned.
inline long last_error = 0;

}  // namespace halfdone::probe
