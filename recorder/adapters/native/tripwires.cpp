#include "recorder/adapters/native/tripwires.hpp"

#include <sys/mman.h>

#include <unordered_map>
#include <utility>

#include "recorder/probe/busy.hpp"
#include "recorder/probe/signals.hpp"
#include "recorder/probe/sys.hpp"

namespace halfdone::native::tripwires {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

constexpr unsigned char kBreakpoint = 0xcc;
constexpr greg_t kSingleStep = 0x100;

struct Wire {
  Observer observer;
  StandIn stand_in;
  unsigned char first_byte = 0;
};

auto& wires() { return immortal<std::unordered_map<Word, Wire>>(); }
volatile unsigned char& byte_at(Word address) { return *reinterpret_cast<unsigned char*>(address); }

Word passing = 0;
Word stepping_over = 0;

void on_trap(int signal, siginfo_t* info, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  if (stepping_over != 0) {
    byte_at(std::exchange(stepping_over, 0)) = kBreakpoint;
    registers[REG_EFL] &= ~kSingleStep;
    return;
  }
  const auto found = wires().find(registers[REG_RIP] - 1);
  if (found == wires().end()) {
    if (!signals::is_handled(signal)) {
      signals::install(signal, nullptr, 0);
      sys(SYS_kill, sys(SYS_getpid), signal);
    }
    signals::run_handler_now(signal, info, context);
    return;
  }
  const auto& [function, wire] = *found;
  const bool passes = std::exchange(passing, 0) == function || !threads::is_managed();
  if (!passes && wire.stand_in != nullptr) {
    registers[REG_RIP] = reinterpret_cast<greg_t>(wire.stand_in);
    registers[REG_R9] = static_cast<greg_t>(function);
    return;
  }
  registers[REG_RIP] = static_cast<greg_t>(function);
  if (!passes) {
    const BusyScope busy;
    wire.observer(function, registers[REG_RDI]);
  }
  byte_at(stepping_over = function) = wire.first_byte;
  registers[REG_EFL] |= kSingleStep;
}

void lay(Word function, Wire wire) {
  constexpr Word kPage = 4096;
  if (wires().empty()) {
    signals::reserve(SIGTRAP, on_trap);
  }
  wire.first_byte = byte_at(function);
  // A debugger's breakpoint may be there already.
  if (wire.first_byte != kBreakpoint && !failed(sys(SYS_mprotect, function & ~(kPage - 1), kPage,
                                                    PROT_READ | PROT_WRITE | PROT_EXEC))) {
    wires()[function] = wire;
    byte_at(function) = kBreakpoint;
  }
}

}  // namespace

void observe(Word function, Observer observer) { lay(function, {observer, nullptr}); }

void replace(Word function, StandIn stand_in) { lay(function, {nullptr, stand_in}); }

Word call_past(Word function, Word first, Word second, Word third, Word fourth, Word fifth) {
  passing = wires().contains(function) ? function : 0;
  return reinterpret_cast<Word (*)(Word, Word, Word, Word, Word)>(function)(first, second, third,
                                                                            fourth, fifth);
}

}  // namespace halfdone::native::tripwires
