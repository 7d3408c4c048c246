// How the kernel back end carries out each call that could block, without blocking.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cerrno>
#include <climits>

#include "recorder/probe/address.hpp"
#include "recorder/probe/clock.hpp"
#include "recorder/probe/dispatch.hpp"
#include "recorder/probe/kernel_backend.hpp"
#include "recorder/probe/session.hpp"
#include "recorder/probe/signals.hpp"
#include "recorder/probe/simulation.hpp"

namespace halfdone::probe {
namespace {

bool blocks(int descriptor) {
  const long flags = on_channels(SYS_fcntl, descriptor, F_GETFL);
  return !failed(flags) && (flags & O_NONBLOCK) == 0;
}

bool is_ready(int descriptor, short events) {
  pollfd entry{descriptor, events, 0};
  return descriptor < 0 || on_channels(SYS_poll, &entry, 1, 0) > 0;
}

std::string socket_name(long call, int descriptor, bool datagram) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  return failed(on_channels(call, descriptor, &address, &size))
             ? std::string()
             : address_name(text_of(bytes_of(address).first(size)), datagram);
}

long fork_process(const Syscall& call) {
  const long child = call.run();
  if (child == 0) {
    session::enter_forked_child();
    arm_trap();
  }
  for (Resource* resource : resources::all()) {
    if (resource != nullptr && resource->type != ResourceType::poller) {
      resource->outside = true;
    }
  }
  return child;
}

}  // namespace

bool Transfer::may_block() const {
  return (flags & MSG_DONTWAIT) == 0 && blocks(resource->descriptor);
}

long KernelBackend::execute(const Call& call) {
  Syscall once = call.syscall;
  switch (once.number) {
    case SYS_accept4:
      return accept(call);
    case SYS_connect:
      return connect(call);
    case SYS_clone:
      return fork_process(once);
    case SYS_execve:
    case SYS_exit_group:
      return 0;  // the handler does it, once this is in the journal
    case SYS_wait4:
    case SYS_waitid:
      return reap(call);
    case SYS_flock:
      once.args[1] |= LOCK_NB;
      return retry_until_done(call, WaitTarget::lock, [&] { return once.run(); });
    case SYS_fcntl:
      if (once.integer(1) != F_SETLKW && once.integer(1) != F_OFD_SETLKW) {
        break;
      }
      once.args[1] = once.integer(1) == F_SETLKW ? F_SETLK : F_OFD_SETLK;
      return retry_until_done(call, WaitTarget::lock, [&] { return once.run(); });
    case SYS_futex:  // on memory that another process shares
      return retry_until_done(call, WaitTarget::lock, [&]() -> long {
        return *once.pointer<volatile int>(0) == once.integer(2) ? -EAGAIN : 0;
      });
    case SYS_rt_sigtimedwait:
      return retry_until_done(call, WaitTarget::signal, [&]() -> long {
        if (const auto info = signals::take(*once.pointer<SignalSet>(0))) {
          *once.pointer<siginfo_t>(1) = *info;
          return info->si_signo;
        }
        const timespec at_once{};
        return sys(once.number, once.args[0], once.args[1], &at_once, once.args[3]);
      });
    default:
      break;
  }
  const long result = on_channels(once);
  note_endpoint(call, result);
  return result;
}

// The call's detail is its time-out, or -1.
long KernelBackend::retry_until_done(const Call& call, WaitTarget target, LocalAnswer attempt) {
  const Nanoseconds start = real_clock(CLOCK_MONOTONIC);
  Wait wait{.target = target, .deadline = deadline_after(call.detail)};
  for (;;) {
    const long result = attempt();
    if (result != -EAGAIN || call.detail == 0) {
      return result;
    }
    wait.recheck =
        std::clamp((real_clock(CLOCK_MONOTONIC) - start) / 8, kMillisecond / 10, 10 * kMillisecond);
    if (const long woken = park(wait, target != WaitTarget::signal); woken != 0) {
      const long last = woken == -EINTR ? attempt() : -EAGAIN;
      return last == -EAGAIN ? woken : last;
    }
  }
}

long KernelBackend::reap(const Call& call) {
  Syscall once = call.syscall;
  const bool by_id = once.number == SYS_waitid;
  once.args[by_id ? 3 : 2] |= WNOHANG;
  auto& reaped = *reinterpret_cast<Reaped*>(call.outputs.data());
  const long result = retry_until_done(call, WaitTarget::child, [&]() -> long {
    const long answer = once.run();
    if (failed(answer)) {
      return answer;
    }
    reaped.pid = static_cast<int>(answer);
    if (by_id) {
      const siginfo_t& info = *once.pointer<siginfo_t>(2);
      const bool killed = info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED;
      reaped = {info.si_pid, killed ? info.si_status : W_EXITCODE(info.si_status, 0)};
    }
    return reaped.pid == 0 ? -EAGAIN : answer;
  });
  return result == -EAGAIN ? 0 : result;
}

// `deadline` starts at 0, and is then set from the socket's own time-out.
[[gnu::noinline]] long KernelBackend::await_resource(const Resource& resource, short events,
                                                     Nanoseconds& deadline) {
  if (deadline == 0) {
    timeval limit{};
    socklen_t size = sizeof limit;
    on_channels(SYS_getsockopt, resource.descriptor, SOL_SOCKET,
                events == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO, &limit, &size);
    const Nanoseconds timeout = to_nanoseconds({limit.tv_sec, limit.tv_usec * 1000});
    deadline = deadline_after(timeout > 0 ? timeout : -1);
  }
  pollfd entry{resource.descriptor, events, 0};
  const long woken = park({WaitTarget::resources, deadline, {&entry, 1}}, deadline == kNever);
  return woken == -ETIMEDOUT ? -EAGAIN : woken;
}

long KernelBackend::accept(const Call& call) {
  const Resource& listener = *call.resource;
  Nanoseconds deadline = 0;
  while (listener.listening && blocks(listener.descriptor) &&
         !is_ready(listener.descriptor, POLLIN)) {
    if (const long woken = await_resource(listener, POLLIN, deadline); woken != 0) {
      return woken;
    }
  }
  return on_channels(call.syscall);
}

long KernelBackend::connect(const Call& call) {
  Resource& socket = *call.resource;
  const long flags = on_channels(SYS_fcntl, socket.descriptor, F_GETFL);
  const bool blocking = (flags & O_NONBLOCK) == 0;
  const auto start = [&] {
    on_channels(SYS_fcntl, socket.descriptor, F_SETFL, flags | O_NONBLOCK);
    const long result = on_channels(call.syscall);
    on_channels(SYS_fcntl, socket.descriptor, F_SETFL, flags);
    return result;
  };
  Call waiting = call;
  waiting.detail = -1;
  long result = blocking ? retry_until_done(waiting, WaitTarget::resources, start)
                         : on_channels(call.syscall);
  note_endpoint(call, result == -EINPROGRESS ? 0 : result);
  Nanoseconds deadline = 0;
  while (blocking && result == -EINPROGRESS) {
    if (is_ready(socket.descriptor, POLLOUT)) {
      // Asking again collects the outcome, and leaves the socket as a blocking connect would.
      result = on_channels(call.syscall);
      return result == -EISCONN ? 0 : result;
    }
    if (const long woken = await_resource(socket, POLLOUT, deadline); woken != 0) {
      return woken == -EAGAIN ? -EINPROGRESS : woken;
    }
  }
  return result;
}

// Works out which sockets have their other end in this process.
void KernelBackend::note_endpoint(const Call& call, long result) {
  Resource* socket = call.resource;
  if (failed(result) || socket == nullptr || !socket->is_socket()) {
    return;
  }
  const bool datagram = socket->type == ResourceType::datagram;
  const auto own_name = [&] {
    return is_unix(call.peer) ? std::string(call.peer)
                              : socket_name(SYS_getsockname, socket->descriptor, datagram);
  };
  const long number = call.syscall.number;
  if (number == SYS_connect) {
    socket->outside = !is_own(call.peer);
  }
  if (number == SYS_bind || number == SYS_listen) {
    socket->listening = datagram || number == SYS_listen;
    claim_address(own_name());
  } else if (number == SYS_connect && !socket->outside) {
    own_addresses_.insert(own_name());
  }
}

void KernelBackend::claim_address(const std::string& name) { own_addresses_.insert(name); }

[[gnu::noinline]] bool KernelBackend::is_own(std::string_view peer) const {
  return std::ranges::any_of(bindings_for(peer),
                             [&](const auto& name) { return own_addresses_.contains(name); });
}

bool KernelBackend::has_outside_peer(int accepted) {
  ucred peer{};
  socklen_t size = sizeof peer;
  on_channels(SYS_getsockopt, accepted, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  if (peer.pid != 0) {
    return peer.pid != sys(SYS_getpid);
  }
  return own_addresses_.erase(socket_name(SYS_getpeername, accepted, false)) == 0;
}

long KernelBackend::attempt(const Transfer& transfer, Buffers buffers) {
  const int descriptor = transfer.resource->descriptor;
  const bool sending = transfer.sending();
  if (!transfer.resource->is_socket()) {
    if (!blocks(descriptor)) {
      return on_channels(sending ? SYS_writev : SYS_readv, descriptor, buffers.data(),
                         buffers.size());
    }
    if (total_size(buffers) > 0 && !is_ready(descriptor, sending ? POLLOUT : POLLIN)) {
      return -EAGAIN;
    }
    // A pipe that is ready has room for this much, and no more is certain.
    const auto part = slice(buffers, 0, sending ? PIPE_BUF : total_size(buffers));
    return on_channels(sending ? SYS_writev : SYS_readv, descriptor, part.data(), part.size());
  }
  const int flags = transfer.flags | MSG_DONTWAIT;
  if (transfer.message == nullptr && buffers.size() == 1) {
    return on_channels(sending ? SYS_sendto : SYS_recvfrom, descriptor, buffers[0].iov_base,
                       buffers[0].iov_len, flags, nullptr, 0);
  }
  msghdr plain{};
  msghdr& message = transfer.message != nullptr ? *transfer.message : plain;
  message.msg_iov = const_cast<iovec*>(buffers.data());
  message.msg_iovlen = buffers.size();
  return on_channels(sending ? SYS_sendmsg : SYS_recvmsg, descriptor, &message, flags);
}

long KernelBackend::execute(const Transfer& transfer) {
  Resource& resource = *transfer.resource;
  if (!transfer.peer.empty() && !is_own(transfer.peer)) {
    resource.outside = true;
  }
  long result = attempt(transfer, transfer.buffers);
  const bool whole =
      transfer.sending() || ((transfer.flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
                             resource.type == ResourceType::stream);
  const auto size = static_cast<long>(total_size(transfer.buffers));
  const auto unfinished = [&](long done) { return whole && done > 0 && done < size; };
  if (result != -EAGAIN && !unfinished(result)) {
    return result;
  }
  if (!transfer.may_block()) {
    if (result == -EAGAIN && threads::all().size() > 1) {
      scheduler_.yield();
    }
    return result;
  }
  Transfer rest = transfer;
  Nanoseconds deadline = 0;
  long done = 0;
  for (;;) {
    if (result == -EAGAIN) {
      result = await_resource(resource, transfer.sending() ? POLLOUT : POLLIN, deadline);
      if (result != 0) {
        return done > 0 ? done : result;
      }
    } else if (result <= 0) {
      return done > 0 ? done : result;
    } else if (done += result; !unfinished(done)) {
      return done;
    } else {
      rest.message = nullptr;
    }
    result = attempt(rest, slice(transfer.buffers, done, size - done));
  }
}

long KernelBackend::look(const Poll& poll) {
  if (poll.poller == nullptr) {
    long count = on_channels(SYS_poll, poll.descriptors.data(), poll.descriptors.size(), 0);
    if (count > 0) {
      count = 0;
      for (const pollfd& entry : poll.descriptors) {
        const Resource* resource = entry.revents != 0 ? resources::find(entry.fd) : nullptr;
        if (resource != nullptr) {
          poll.ready[count++] = {resource->id, static_cast<std::uint16_t>(entry.revents)};
        }
      }
    }
    return count == -EINTR ? 0 : count;
  }
  auto* events = reinterpret_cast<epoll_event*>(poll.ready.data());
  const long count =
      on_channels(SYS_epoll_wait, poll.poller->descriptor, events, poll.ready.size(), 0);
  for (long index = 0; index < count; ++index) {
    epoll_event event;
    std::memcpy(&event, events + index, sizeof event);
    const auto watch = static_cast<std::uint32_t>(event.data.u64 >> 32);
    const Readiness readiness{event.data.u32, event.events | (watch << kWatchShift)};
    std::memcpy(&poll.ready[index], &readiness, sizeof readiness);
  }
  return count;
}

long KernelBackend::execute(const Poll& poll) {
  long count = look(poll);
  if (count != 0 || poll.timeout == 0) {
    return count;
  }
  pollfd poller{poll.poller != nullptr ? poll.poller->descriptor : -1, POLLIN, 0};
  const Wait wait{WaitTarget::resources, deadline_after(poll.timeout),
                  poll.poller != nullptr ? std::span(&poller, 1) : poll.descriptors};
  for (;;) {
    const long woken = park(wait, false);
    if (woken == -EINTR) {
      return woken;
    }
    count = look(poll);
    if (count != 0 || woken == -ETIMEDOUT) {
      return count;
    }
  }
}

}  // namespace halfdone::probe
