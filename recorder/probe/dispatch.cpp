#include "recorder/probe/dispatch.hpp"

#include <linux/prctl.h>

#include <utility>

#include "recorder/probe/busy.hpp"
#include "recorder/probe/clock.hpp"
#include "recorder/probe/identity.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/signals.hpp"
#include "recorder/probe/start_up.hpp"
#include "recorder/probe/syscalls/families.hpp"

// The linker's marks around the probe's own code.
extern "C" [[gnu::visibility(
    "hidden")]] const char __ehdr_start[];  // NOLINT(bugprone-reserved-identifier)
extern "C"
    [[gnu::visibility("hidden")]] const char __etext[];  // NOLINT(bugprone-reserved-identifier)

namespace halfdone::probe {
namespace {

constexpr int kUserDispatch = 2;  // SYS_USER_DISPATCH
constexpr unsigned kIdleCallsPerYield = 1000;

constinit HandlerTable handlers;
constinit HandlerTable always;  // those that hold inside an unlogged library call too
unsigned idle_calls = 0;

void on_trap(int signal, siginfo_t* info, void* raw_context) {
  auto& context = *static_cast<ucontext_t*>(raw_context);
  if (info->si_code == kUserDispatch) {
    greg_t* registers = context.uc_mcontext.gregs;
    ucontext_t* outer = std::exchange(threads::current().trap, &context);
    registers[REG_RAX] = dispatch({info->si_syscall,
                                   {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                                    registers[REG_R10], registers[REG_R8], registers[REG_R9]}});
    threads::current().trap = outer;
  } else if (info->si_code != SI_TIMER) {
    signals::run_handler_now(signal, info, raw_context);
  } else if (!probe_busy && is_intercepting() && !threads::current().unlogged) {
    const BusyScope busy;
    backend->tick();
  } else {
    return;
  }
  signals::prepare_return(context);
}

}  // namespace

bool arm_trap() {
  return !failed(sys(SYS_prctl, PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_ON, __ehdr_start,
                     to_register(&__etext[0]) - to_register(&__ehdr_start[0]), nullptr));
}

bool start_intercepting(Backend& answers) {
  backend = &answers;
  for (HandlerTable* table : {&handlers, &always}) {
    add_signal_mask_calls(*table);
    add_futex_calls(*table);
  }
  add_descriptor_calls(handlers);
  add_identity_calls(handlers);
  add_memory_calls(handlers);
  add_open_calls(handlers);
  add_path_calls(handlers);
  add_poll_calls(handlers);
  add_process_calls(handlers);
  add_signal_calls(handlers);
  add_socket_calls(handlers);
  add_time_calls(handlers);
  add_transfer_calls(handlers);

  divert_vdso();
  threads::adopt_main();
  recall_startup_randomness();
  signals::start();
  signals::reserve(SIGSYS, on_trap);
  if (!arm_trap()) {
    threads::running = nullptr;
    journal::notice(NoticeKind::unfollowed,
                    "the kernel refuses Syscall User Dispatch, which needs Linux 5.11 or newer");
    return false;
  }
  return true;
}

long dispatch(const Syscall& call) {
  if (start_up::runtime != nullptr && !threads::current().unlogged) [[unlikely]] {
    start_up::before_call(call.number);
  }
  const Handler handler = (threads::current().unlogged ? always : handlers).find(call.number);
  if (handler == nullptr) {
    return call.run();
  }
  const BusyScope busy;
  const long result = handler(call);
  if (failed(result)) {
    last_error = result;
  }
  return result;
}

void count_idle_call() {
  if (++idle_calls == kIdleCallsPerYield) {
    idle_calls = 0;
    backend->yield();
  }
}

void reset_idle_calls() { idle_calls = 0; }

}  // namespace halfdone::probe
