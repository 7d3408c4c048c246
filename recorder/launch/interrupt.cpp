#include "recorder/launch/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace halfdone::interrupt {
namespace {

std::atomic<int> first{0};
std::atomic<int> unshared{0};

void note(int signal, siginfo_t* info, void* /*context*/) {
  int none = 0;
  first.compare_exchange_strong(none, signal);
  if (info->si_code != SI_KERNEL) {
    unshared = signal;
  }
}

}  // namespace

void install() {
  struct sigaction action{};
  action.sa_sigaction = note;
  action.sa_flags = SA_SIGINFO;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    struct sigaction inherited{};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) {
      sigaction(signal, &action, nullptr);
    }
  }
}

int received() { return first; }

int take_unshared() { return unshared.exchange(0); }

}  // namespace halfdone::interrupt
