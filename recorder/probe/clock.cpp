#include "recorder/probe/clock.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include <span>

#include "recorder/probe/backend.hpp"
#include "recorder/probe/busy.hpp"
#include "recorder/probe/dispatch.hpp"
#include "recorder/probe/start_up.hpp"
#include "recorder/probe/watcher.hpp"

namespace halfdone::probe {
namespace {

int (*vdso_clock)(clockid_t, timespec*) = nullptr;

// The vDSO makes a system call for a clock that it cannot read, and that call is trapped.
volatile bool in_vdso = false;

int kernel_clock(clockid_t clock, timespec* time) {
  if (vdso_clock == nullptr || in_vdso || !(is_monotonic(clock) || is_wall_clock(clock))) {
    return static_cast<int>(sys(SYS_clock_gettime, clock, time));
  }
  in_vdso = true;
  const int result = vdso_clock(clock, time);
  in_vdso = false;
  return result;
}

void replace(void*& entry, void* replacement) {
  constexpr std::uintptr_t kPage = 4096;
  const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(&entry) & ~(kPage - 1);
  if (!failed(sys(SYS_mprotect, page, kPage, PROT_READ | PROT_WRITE))) {
    entry = replacement;
    sys(SYS_mprotect, page, kPage, PROT_READ);
  }
}

}  // namespace

Nanoseconds real_clock(clockid_t clock) {
  timespec time{};
  const int result = kernel_clock(clock, &time);
  return result < 0 ? result : (time.tv_sec * kSecond) + time.tv_nsec;
}

int program_clock(clockid_t clock, timespec* time) {
  if (!is_intercepting()) {
    return vdso_clock != nullptr ? vdso_clock(clock, time) : kernel_clock(clock, time);
  }
  if (in_vdso || threads::current().unlogged) {
    return kernel_clock(clock, time);
  }
  if (start_up::runtime != nullptr && is_wall_clock(clock)) [[unlikely]] {
    start_up::before_call(SYS_clock_gettime);
  }
  const BusyScope busy;
  count_idle_call();
  if (watcher != nullptr && clock == CLOCK_MONOTONIC) [[unlikely]] {
    watcher->before_clock_reading();
  }
  // One kernel thread runs them all, so every thread's CPU clock is its clock.
  constexpr clockid_t kPerThread = 4;
  const bool of_thread = clock < 0 && (clock & kPerThread) != 0;
  const Nanoseconds now = backend->read_clock(of_thread ? CLOCK_THREAD_CPUTIME_ID : clock);
  if (failed(now)) {
    return static_cast<int>(now);
  }
  *time = to_timespec(now);
  return 0;
}

void divert_vdso() {
  void* vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* table = dlsym(RTLD_DEFAULT, "_rtld_global_ro");
  Dl_info info{};
  void* symbol = nullptr;
  if (vdso == nullptr || table == nullptr || dladdr1(table, &info, &symbol, RTLD_DL_SYMENT) == 0) {
    return;
  }
  void* clock = dlsym(vdso, "__vdso_clock_gettime");
  void* random = dlsym(vdso, "__vdso_getrandom");
  vdso_clock = reinterpret_cast<decltype(vdso_clock)>(clock);
  const std::size_t entries = static_cast<const ElfW(Sym)*>(symbol)->st_size / sizeof(void*);
  for (void*& entry : std::span(static_cast<void**>(table), entries)) {
    if (entry != nullptr && entry == clock) {
      replace(entry, reinterpret_cast<void*>(program_clock));
    } else if (entry != nullptr && entry == random) {
      replace(entry, nullptr);
    }
  }
}

}  // namespace halfdone::probe
