// Takes each system call apart.
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "replayer/world/model/model.hpp"
#include "replayer/world/model/pipe.hpp"
#include "replayer/world/model/poller.hpp"

namespace halfdone::model {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

// A signalfd, for as long as no signal comes.
class SignalSource final : public File {
 public:
  SignalSource() : File(Sort::other, O_RDWR | O_NONBLOCK) { is_exposed = true; }

  long read(Buffers /*buffers*/, int /*flags*/) override {
    return is_unsure() ? kLacking : -EAGAIN;
  }
  [[nodiscard]] bool is_unsure() const override {
    SignalSet pending = 0;
    sys(SYS_rt_sigpending, &pending, sizeof pending);
    return foreign || pending != 0;
  }
};

std::string_view bytes_given(const Syscall& call, std::size_t argument) {
  return {call.pointer<char>(argument), static_cast<socklen_t>(call.args[argument + 1])};
}

// An address tells its whole size even where it does not fit.
long give_address(const Syscall& call, std::string_view address) {
  if (auto* room = call.pointer<socklen_t>(2); room != nullptr && call.args[1] != 0) {
    address.copy(call.pointer<char>(1), *room);
    *room = address.size();
  }
  return 0;
}

long describe(const File& file, struct stat& status) {
  status = {};
  status.st_nlink = 1;
  status.st_blksize = 4096;
  status.st_mode = file.sort() == File::Sort::socket ? S_IFSOCK | 0777
                   : file.sort() == File::Sort::pipe ? S_IFIFO | 0600
                                                     : 0600;
  return 0;
}

long control_device(const Syscall& call, File& file) {
  int* number = call.pointer<int>(2);
  switch (static_cast<unsigned>(call.args[1])) {
    case FIONBIO:
      file.status_flags = (file.status_flags & ~O_NONBLOCK) | (*number != 0 ? O_NONBLOCK : 0);
      return 0;
    case FIONREAD:
      if (file.incoming() == nullptr) {
        return -ENOTTY;
      }
      if (file.as<Socket>() != nullptr && file.as<Socket>()->is_listening()) {
        return -EINVAL;
      }
      *number = static_cast<int>(file.incoming()->size());
      return 0;
    case TCGETS:
    case TIOCGWINSZ:
      return -ENOTTY;
    default:
      return kLacking;
  }
}

long control_timer(const Syscall& call, Timer& timer) {
  const bool sets = call.number == SYS_timerfd_settime;
  const itimerspec old = timer.setting();
  if (const auto* setting = call.pointer<itimerspec>(2); sets) {
    if (!is_valid(setting->it_value) || !is_valid(setting->it_interval)) {
      return -EINVAL;
    }
    timer.set(*setting);
  }
  if (auto* answer = call.pointer<itimerspec>(sets ? 3 : 1)) {
    *answer = old;
  }
  return 0;
}

}  // namespace

long Model::answer(const Syscall& call) {
  switch (call.number) {
    case SYS_socket:
    case SYS_socketpair:
      return make_socket(call);
    case SYS_pipe:
    case SYS_pipe2: {
      const int flags = call.number == SYS_pipe2 ? call.integer(1) : 0;
      const auto reader = std::make_shared<PipeEnd>(flags & O_NONBLOCK);
      return (flags & ~(O_NONBLOCK | O_CLOEXEC)) != 0
                 ? kLacking
                 : add_pair(reader, std::make_shared<PipeEnd>(flags & O_NONBLOCK, reader.get()),
                            call.pointer<int>(0));
    }
    case SYS_eventfd:
    case SYS_eventfd2: {
      const int flags = call.number == SYS_eventfd2 ? call.integer(1) : 0;
      return add(std::make_shared<Counter>(static_cast<unsigned>(call.args[0]), flags));
    }
    case SYS_timerfd_create: {
      const auto timer = std::make_shared<Timer>(now_, call.integer(1));
      timers_.push_back(timer);
      return add(timer);
    }
    case SYS_epoll_create:
    case SYS_epoll_create1:
      return add(std::make_shared<Poller>());
    case SYS_signalfd:
    case SYS_signalfd4:
      return call.integer(0) >= 0 ? call.integer(0) : add(std::make_shared<SignalSource>());
    case SYS_poll:
      return look({call.pointer<pollfd>(0), call.size(1)});
    case SYS_ppoll:
      return wait({call.pointer<pollfd>(0), call.size(1)},
                  to_nanoseconds(*call.pointer<timespec>(2)));
    case SYS_nanosleep:
      return wait({}, to_nanoseconds(*call.pointer<timespec>(0)));
    case SYS_alarm:
    case SYS_getitimer:
    case SYS_setitimer:
      return on_alarm(call);
    default:
      break;
  }
  // No byte is ever held back on its way.
  if (call.number == SYS_ioctl && call.integer(1) == SIOCOUTQNSD) {
    return *call.pointer<int>(2) = 0;
  }
  const auto found = files_.find(call.integer(0));
  if (found == files_.end() || found->second->foreign) {
    return kLacking;
  }
  return on_file(call, *found->second);
}

long Model::make_socket(const Syscall& call) {
  const int family = call.integer(0);
  const int flags = call.integer(1);
  const bool is_pair = call.number == SYS_socketpair;
  const bool is_tcp = !is_pair && (family == AF_INET || family == AF_INET6);
  if ((flags & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)) != SOCK_STREAM || (family != AF_UNIX && !is_tcp) ||
      (call.integer(2) != 0 && call.integer(2) != IPPROTO_TCP)) {
    return kLacking;
  }
  const auto socket = std::make_shared<Socket>(network_, family, flags);
  if (!is_pair) {
    return add(socket);
  }
  const auto other = std::make_shared<Socket>(network_, family, flags);
  socket->join(*other);
  return add_pair(socket, other, call.pointer<int>(3));
}

long Model::on_file(const Syscall& call, File& file) {
  constexpr int kSettable = O_NONBLOCK | O_APPEND;
  Poller* poller = file.as<Poller>();
  switch (call.number) {
    case SYS_readv:
    case SYS_writev:
    case SYS_sendto:
    case SYS_recvfrom:
    case SYS_sendmsg:
    case SYS_recvmsg:
      return transfer(call, file);
    case SYS_epoll_ctl:
      return poller != nullptr ? poller->control(call.integer(1), at(call.integer(2)),
                                                 call.integer(2), call.pointer<epoll_event>(3))
                               : -EINVAL;
    case SYS_epoll_wait:
      return poller != nullptr && call.integer(2) > 0
                 ? poller->collect({call.pointer<epoll_event>(1), call.size(2)})
                 : -EINVAL;
    case SYS_timerfd_settime:
    case SYS_timerfd_gettime:
      return file.as<Timer>() != nullptr ? control_timer(call, *file.as<Timer>()) : -EINVAL;
    case SYS_fcntl:
      if (call.integer(1) == F_SETFL) {
        file.status_flags = (file.status_flags & ~kSettable) | (call.integer(2) & kSettable);
        return 0;
      }
      return call.integer(1) == F_GETFL ? file.status_flags : kLacking;
    case SYS_ioctl:
      return control_device(call, file);
    case SYS_fstat:
      return describe(file, *call.pointer<struct stat>(1));
    case SYS_newfstatat:
      return describe(file, *call.pointer<struct stat>(2));
    case SYS_lseek:
      return file.incoming() != nullptr ? -ESPIPE : 0;
    default:
      return file.as<Socket>() != nullptr ? on_socket(call, *file.as<Socket>()) : kLacking;
  }
}

long Model::transfer(const Syscall& call, File& file) {
  const long number = call.number;
  const bool is_plain = number == SYS_sendto || number == SYS_recvfrom;
  auto* message =
      number == SYS_sendmsg || number == SYS_recvmsg ? call.pointer<msghdr>(1) : nullptr;
  const iovec one{call.pointer<void>(1), call.size(2)};
  const Buffers buffers = is_plain             ? Buffers(&one, 1)
                          : message != nullptr ? Buffers(message->msg_iov, message->msg_iovlen)
                                               : Buffers(call.pointer<iovec>(1), call.size(2));
  const int flags = is_plain ? call.integer(3) : message != nullptr ? call.integer(2) : 0;
  if ((is_plain || message != nullptr) && file.as<Socket>() == nullptr) {
    return -ENOTSOCK;
  }
  // An empty readv or writev does not reach a file that has the call at all.
  const bool has_call = file.as<Socket>() != nullptr || file.as<Counter>() != nullptr ||
                        (number == SYS_readv && file.as<Timer>() != nullptr);
  if (!is_plain && message == nullptr && total_size(buffers) == 0 && has_call) {
    return 0;
  }
  if ((flags & (MSG_OOB | MSG_TRUNC | MSG_ERRQUEUE | MSG_FASTOPEN)) != 0 ||
      (number == SYS_sendmsg && message->msg_controllen > 0)) {
    return kLacking;
  }
  if (number == SYS_recvmsg) {
    message->msg_namelen = message->msg_controllen = message->msg_flags = 0;
  }
  if (number == SYS_readv || number == SYS_recvfrom || number == SYS_recvmsg) {
    return file.read(buffers, flags);
  }
  const long result = file.write(buffers);
  if (result == -EPIPE && (flags & MSG_NOSIGNAL) == 0) {
    host_.raise_broken_pipe();
  }
  return result;
}

long Model::on_socket(const Syscall& call, Socket& socket) {
  switch (call.number) {
    case SYS_bind:
      return socket.bind(bytes_given(call, 1));
    case SYS_listen:
      return socket.listen();
    case SYS_connect:
      return socket.connect(bytes_given(call, 1));
    case SYS_accept4: {
      long error = 0;
      const std::shared_ptr<Socket> accepted = socket.accept(error);
      if (!accepted) {
        return error;
      }
      accepted->status_flags |= call.integer(3) & O_NONBLOCK;
      give_address(call, accepted->peer_address());
      return add(accepted);
    }
    case SYS_shutdown:
      return socket.shut_down(call.integer(1));
    case SYS_getsockname:
      return give_address(call, socket.local_address());
    case SYS_getpeername:
      return socket.has_peer() ? give_address(call, socket.peer_address()) : -ENOTCONN;
    case SYS_setsockopt:
      return socket.set_option(call.integer(1), call.integer(2), bytes_given(call, 3));
    case SYS_getsockopt: {
      const std::optional<std::string> value = socket.option(call.integer(1), call.integer(2));
      auto& room = *call.pointer<socklen_t>(4);
      room = value ? value->copy(call.pointer<char>(3), room) : room;
      return value ? 0 : kLacking;
    }
    default:
      return kLacking;
  }
}

}  // namespace halfdone::model
