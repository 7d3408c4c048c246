#pragma once

#include <csignal>
#include <optional>

#include "recorder/probe/shared.hpp"
#include "recorder/probe/threads.hpp"

namespace halfdone::probe {

// The kernel's struct sigaction, which is not libc's.
struct SignalAction {
  void (*handler)(int, siginfo_t*, void*) = nullptr;
  unsigned long flags = 0;
  void (*restorer)() = nullptr;
  SignalSet mask = 0;
};

constexpr SignalSet signal_bit(int signal) { return SignalSet{1} << (signal - 1); }

// The program's handlers never run when a signal arrives, since that instant cannot be found again.
// The probe catches the signal, and the back end has the handler run inside a later call.
namespace signals {

void start();
void install(int signal, void (*handler)(int, siginfo_t*, void*), unsigned long flags);

// For the probe's own use: the program can neither block it nor replace the handler.
void reserve(int signal, void (*handler)(int, siginfo_t*, void*));
long set_action(int signal, const SignalAction* action, SignalAction* previous);
bool is_handled(int signal);
// Whether the program looks as if it waits for a signal from outside.
bool expects_any();

// Makes the kernel agree with the threads' masks and the running thread's signal stack.
void apply_masks();
void on_switch(const Thread& previous);
void prepare_return(ucontext_t& context);
void prepare_exec();
void enter_forked_child();
// In a fork that goes on as the same process.
void resume_ticking();

inline volatile bool any_pending = false;
void send_to_thread(Thread& thread, const siginfo_t& info);
bool is_pending_for(const Thread& thread);
SignalSet pending_for(const Thread& thread);
std::optional<siginfo_t> take(SignalSet wanted);

// How often a signal could have been let in by the program itself: it tells a replay which time.
inline std::int64_t openings = 0;

// Journals the signal and runs its handler. Returns whether an interrupted call should go on.
bool run_handler(const siginfo_t& info, Delivery delivery);
// For a signal that an instruction raised, and that the same instruction will raise again.
void run_handler_now(int signal, siginfo_t* info, void* context);

// The time-out of the probe's one real wait. A caught signal zeroes it, which closes the gap
// between looking for signals and starting to wait.
inline timespec idle_timeout{};

// Has Backend::tick called each time the program has computed for this long.
void tick_every(Nanoseconds period);

}  // namespace signals
}  // namespace halfdone::probe
