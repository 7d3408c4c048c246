#include "recorder/probe/start_up.hpp"

#include <algorithm>
#include <span>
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

// What an event loop may make before its first boundary, since a fork can make them anew.
constexpr long kOfLoop[] = {SYS_epoll_create1, SYS_socketpair};
// And what it could not then do again.
constexpr long kChangingLoop[] = {SYS_setsockopt, SYS_shutdown, SYS_sendto, SYS_sendmsg};

std::size_t made_of_loop = 0;

bool is_among(long number, std::span<const long> numbers) {
  return std::ranges::count(numbers, number) > 0;
}

bool ends_start_up(long number, const Runtime& starting) {
  if (made_of_loop > 0) {
    if (number == SYS_getpid && !starting.wants_pid()) {
      return false;
    }
    return is_among(number, kUnforkable) || is_among(number, kShared) ||
           is_among(number, kChangingLoop) ||
           (is_among(number, kUnique) && starting.caller() != Caller::loadingLibrary);
  }
  return is_among(number, kUnforkable) ||
         (is_among(number, kShared) && starting.caller() != Caller::loadingLibrary) ||
         (is_among(number, kUnique) && starting.caller() == Caller::program);
}

// Returns whether this is now a fork.
bool offer_to_fork(const Runtime& starting, Chance chance) {
  const bool can_renew = starting.can_renew();
  bool was_forked = false;
  {
    const BusyScope busy;
    was_forked = backend->recall({.call = kWasForked}, [&]() -> long {
      return backend->serve_forks(chance, can_renew);
    }) == 1;
  }
  if (was_forked) {
    forget_pid();
    starting.renew();
  }
  return was_forked;
}

}  // namespace

void before_call(long number) {
  // The runtime's own code runs meanwhile, and may make calls.
  const Runtime* starting = std::exchange(runtime, nullptr);
  if (!ends_start_up(number, *starting)) {
    runtime = starting;
  } else if (made_of_loop == std::size(kOfLoop) || number != kOfLoop[made_of_loop]) {
    offer_to_fork(*starting, made_of_loop > 0 ? Chance::withLoop : Chance::only);
  } else if (made_of_loop++ > 0 || !offer_to_fork(*starting, Chance::beforeLoop)) {
    runtime = starting;
  }
}

void before_boundary() {
  if (const Runtime* starting = std::exchange(runtime, nullptr)) {
    offer_to_fork(*starting, made_of_loop > 0 ? Chance::withLoop : Chance::only);
  }
}

}  // namespace halfdone::probe::start_up
