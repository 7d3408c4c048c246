#include "recorder/probe/start_up.hpp"

#include <algorithm>
#include <utility>

#include "recorder/probe/backend.hpp"
#include "recorder/probe/busy.hpp"
#include "recorder/probe/identity.hpp"

namespace halfdone::probe::start_up {
namespace {

// A fork would lose what these do.
constexpr long kUnforkable[] = {SYS_connect,   SYS_execve,       SYS_alarm,
                                SYS_setitimer, SYS_timer_create, SYS_flock,
                                SYS_shmat,     SYS_setsid,       SYS_setpgid};

// It would share what these make. A library that is being loaded only tries them out, or asks a
// child where something is.
constexpr long kShared[] = {
    SYS_socket,        SYS_socketpair,    SYS_pipe,           SYS_pipe2,      SYS_epoll_create,
    SYS_epoll_create1, SYS_eventfd,       SYS_eventfd2,       SYS_signalfd,   SYS_signalfd4,
    SYS_inotify_init,  SYS_inotify_init1, SYS_timerfd_create, SYS_pidfd_open, SYS_clone,
    SYS_fork,          SYS_vfork};

// A program makes names of these.
constexpr long kUnique[] = {SYS_getrandom, SYS_getpid, SYS_clock_gettime};

bool ends_start_up(long number, const Runtime& starting) {
  const auto is_among = [&](const auto& numbers) {
    return std::ranges::count(numbers, number) > 0;
  };
  return is_among(kUnforkable) ||
         (is_among(kShared) && starting.caller() != Caller::loadingLibrary) ||
         (is_among(kUnique) && starting.caller() == Caller::program);
}

}  // namespace

void before_call(long number) {
  // The runtime's own code runs meanwhile, and may make calls.
  const Runtime* starting = std::exchange(runtime, nullptr);
  if (!ends_start_up(number, *starting)) {
    runtime = starting;
    return;
  }
  const bool can_renew = starting->can_renew();
  bool was_forked = false;
  {
    const BusyScope busy;
    was_forked = backend->recall({.call = kWasForked}, [&]() -> long {
      return can_renew && backend->serve_forks();
    }) == 1;
  }
  if (was_forked) {
    forget_pid();
    starting->renew();
  }
}

}  // namespace halfdone::probe::start_up
