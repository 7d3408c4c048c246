// libc's busiest functions, replaced so that they reach the handlers without the cost of a trap.
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <cerrno>

#include "recorder/probe/busy.hpp"
#include "recorder/probe/clock.hpp"
#include "recorder/probe/syscalls/families.hpp"

namespace {

using namespace halfdone::probe;

long finish(long result) {
  if (failed(result)) [[unlikely]] {
    errno = static_cast<int>(-result);
    return -1;
  }
  return result;
}

template <typename Result, typename... Args>
Result forward(long number, Args... args) {
  const Syscall call = Syscall::of(number, args...);
  return static_cast<Result>(finish(is_intercepting() ? dispatch(call) : call.run()));
}

// A system call leaves the return predictor cold, so each frame above it costs a misprediction.
// The busiest wrappers are therefore flattened into one frame.
template <Handler kHandler, typename... Args>
long direct(long number, Args... args) {
  const Syscall call = Syscall::of(number, args...);
  if (!is_intercepting() || threads::current().unlogged) [[unlikely]] {
    return finish(call.run());
  }
  const BusyScope busy;
  return finish(kHandler(call));
}

}  // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

[[gnu::flatten]] ssize_t read(int from, void* bytes, size_t size) {
  return direct<on_read>(SYS_read, from, bytes, size);
}

[[gnu::flatten]] ssize_t write(int to, const void* bytes, size_t size) {
  return direct<on_write>(SYS_write, to, bytes, size);
}

ssize_t readv(int from, const iovec* buffers, int count) {
  return forward<ssize_t>(SYS_readv, from, buffers, count);
}

ssize_t writev(int to, const iovec* buffers, int count) {
  return forward<ssize_t>(SYS_writev, to, buffers, count);
}

[[gnu::flatten]] ssize_t recv(int from, void* bytes, size_t size, int flags) {
  return direct<on_receive_from>(SYS_recvfrom, from, bytes, size, flags);
}

[[gnu::flatten]] ssize_t send(int to, const void* bytes, size_t size, int flags) {
  return direct<on_send_to>(SYS_sendto, to, bytes, size, flags);
}

[[gnu::flatten]] ssize_t recvfrom(int from, void* bytes, size_t size, int flags, sockaddr* peer,
                                  socklen_t* room) {
  return direct<on_receive_from>(SYS_recvfrom, from, bytes, size, flags, peer, room);
}

[[gnu::flatten]] ssize_t sendto(int to, const void* bytes, size_t size, int flags,
                                const sockaddr* peer, socklen_t peer_size) {
  return direct<on_send_to>(SYS_sendto, to, bytes, size, flags, peer, peer_size);
}

ssize_t recvmsg(int from, msghdr* message, int flags) {
  return forward<ssize_t>(SYS_recvmsg, from, message, flags);
}

ssize_t sendmsg(int to, const msghdr* message, int flags) {
  return forward<ssize_t>(SYS_sendmsg, to, message, flags);
}

[[gnu::flatten]] int epoll_wait(int poller, epoll_event* events, int most, int timeout) {
  return static_cast<int>(direct<on_epoll_wait>(SYS_epoll_wait, poller, events, most, timeout));
}

[[gnu::flatten]] int epoll_pwait(int poller, epoll_event* events, int most, int timeout,
                                 const sigset_t* mask) {
  return static_cast<int>(direct<on_epoll_wait>(SYS_epoll_pwait, poller, events, most, timeout,
                                                mask, sizeof(SignalSet)));
}

int epoll_ctl(int poller, int operation, int descriptor, epoll_event* event) noexcept {
  return forward<int>(SYS_epoll_ctl, poller, operation, descriptor, event);
}

int poll(pollfd* entries, nfds_t count, int timeout) {
  return forward<int>(SYS_poll, entries, count, timeout);
}

int close(int descriptor) { return forward<int>(SYS_close, descriptor); }

off64_t lseek64(int descriptor, off64_t offset, int whence) noexcept {
  return forward<off64_t>(SYS_lseek, descriptor, offset, whence);
}

int stat64(const char* path, struct stat64* status) noexcept {
  return forward<int>(SYS_stat, path, status);
}

int fstat64(int descriptor, struct stat64* status) noexcept {
  return forward<int>(SYS_fstat, descriptor, status);
}

pid_t getpid() noexcept { return forward<pid_t>(SYS_getpid); }

[[gnu::flatten]] int clock_gettime(clockid_t clock, timespec* time) noexcept {
  return static_cast<int>(finish(program_clock(clock, time)));
}

// libc binds these two straight to the vDSO.
int gettimeofday(timeval* time, void* zone) noexcept {
  return forward<int>(SYS_gettimeofday, time, zone);
}

time_t time(time_t* seconds) noexcept { return forward<time_t>(SYS_time, seconds); }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
