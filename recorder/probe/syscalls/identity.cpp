// Who and where the process is, and randomness.
#include "recorder/probe/identity.hpp"

#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/times.h>
#include <sys/utsname.h>

#include "recorder/probe/paths.hpp"
#include "recorder/probe/syscalls/families.hpp"

namespace halfdone::probe {
namespace {

int known_pid = 0;

long on_getpid(const Syscall& /*call*/) { return visible_pid(); }
long on_gettid(const Syscall& /*call*/) { return threads::visible_id(threads::current()); }

template <std::size_t kArgument = 0, std::size_t kSize = 0>
long on_query(const Syscall& call) {
  return runtime_starting ? call.run() : query(call, 0, output(call, kArgument, kSize));
}

// The kernel knows neither a thread's visible id nor, in a replay, the process's.
Syscall aimed_at_self(Syscall call, std::size_t argument) {
  if (threads::by_visible_id(call.integer(argument)) != nullptr) {
    call.args[argument] = 0;
  }
  return call;
}

long on_affinity(const Syscall& call) {
  const iovec mask{call.pointer<void>(2), call.size(1)};
  return backend->recall({.call = call.number, .key = call.size(1), .buffers = {&mask, 1}},
                         [&] { return aimed_at_self(call, 0).run(); });
}

// Done for real on this process, and as an input on any other, which a replay must leave alone.
template <std::size_t kArgument>
long on_process_setting(const Syscall& call) {
  const Syscall aimed = aimed_at_self(call, kArgument);
  return aimed.integer(kArgument) == 0 ? aimed.run() : backend->perform({.syscall = call});
}

long on_group(const Syscall& call) {
  return query(aimed_at_self(call, 0), static_cast<std::uint64_t>(call.integer(0)));
}

long on_set_group(const Syscall& call) { return backend->perform({.syscall = call}); }

long on_random(const Syscall& call) {
  const iovec buffer{call.pointer<void>(0), call.size(1)};
  return backend->recall({.kind = EventKind::random,
                          .call = call.number,
                          .key = call.size(1),
                          .subject = (call.args[2] & GRND_INSECURE) != 0 ? kOnlySeeds : 0,
                          .buffers = {&buffer, 1},
                          .about = "randomness"},
                         [&] { return call.run(); });
}

}  // namespace

int visible_pid() {
  if (known_pid == 0) {
    known_pid = static_cast<int>(query(Syscall::of(SYS_getpid), 0));
  }
  return known_pid;
}

void recall_startup_randomness() {
  constexpr std::size_t kSize = 16;
  auto* bytes = reinterpret_cast<char*>(getauxval(AT_RANDOM));
  backend->recall({.kind = EventKind::random, .call = SYS_execve, .outputs = {bytes, kSize}},
                  [] { return 0L; });
}

void forget_pid() { known_pid = 0; }

void add_identity_calls(HandlerTable& table) {
  table.set({SYS_getpid}, on_getpid);
  table.set({SYS_gettid}, on_gettid);
  table.set({SYS_getppid, SYS_getpgrp, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid},
            on_query<>);
  table.set({SYS_uname}, on_query<0, sizeof(utsname)>);
  table.set({SYS_times}, on_query<0, sizeof(tms)>);
  table.set({SYS_getrusage}, on_query<1, sizeof(rusage)>);
  table.set({SYS_sysinfo}, on_query<0, sizeof(struct sysinfo)>);
  table.set({SYS_sched_getaffinity}, on_affinity);
  table.set({SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setparam,
             SYS_sched_getscheduler, SYS_sched_getparam, SYS_prlimit64},
            on_process_setting<0>);
  table.set({SYS_setpriority, SYS_getpriority}, on_process_setting<1>);
  table.set({SYS_getpgid, SYS_getsid}, on_group);
  table.set({SYS_setpgid, SYS_setsid}, on_set_group);
  table.set({SYS_getrandom}, on_random);
}

}  // namespace halfdone::probe
