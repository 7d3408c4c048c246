// Sockets: making and naming them, and messages that carry an address or control data.
#include <fcntl.h>
#include <sys/un.h>

#include <climits>
#include <utility>

#include "recorder/probe/address.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/paths.hpp"
#include "recorder/probe/simulation.hpp"
#include "recorder/probe/syscalls/families.hpp"
#include "recorder/probe/watcher.hpp"

namespace halfdone::probe {
namespace {

struct Address {
  socklen_t size = sizeof(sockaddr_storage);
  char bytes[sizeof(sockaddr_storage)] = {};

  [[nodiscard]] std::string_view text() const {
    return {bytes, std::min<std::size_t>(size, sizeof bytes)};
  }
  void copy_to(void* address, socklen_t* capacity) const {
    if (address != nullptr && capacity != nullptr) {
      std::memcpy(address, bytes, std::min<std::size_t>(text().size(), *capacity));
      *capacity = size;
    }
  }
};

// A Unix socket's path as the file view has it. That may be too long for an address, so the
// kernel is led there through a descriptor of its folder.
class LocatedAddress {
 public:
  LocatedAddress(std::string_view address, Intent intent) : address_(address) {
    const std::string name = address_name(address, false);
    if (file_view == nullptr || backend->replaying() || simulation != nullptr ||
        socket_file(name).empty()) {
      return;
    }
    const std::string path = absolute_path(AT_FDCWD, socket_file(name));
    Location location = locate(path, intent, intent == Intent::read);
    if (location.path == path || location.error != 0) {
      error_ = location.error == -EEXIST ? -EADDRINUSE : location.error;
      return;
    }
    const std::size_t slash = location.path.rfind('/');
    folder_ = sys(SYS_open, location.path.substr(0, slash).c_str(), O_PATH | O_CLOEXEC);
    address_.resize(sizeof(sa_family_t));
    address_ += "/proc/self/fd/" + std::to_string(folder_) + location.path.substr(slash);
  }
  ~LocatedAddress() {
    if (folder_ >= 0) {
      sys(SYS_close, folder_);
    }
  }
  LocatedAddress(const LocatedAddress&) = delete;
  LocatedAddress& operator=(const LocatedAddress&) = delete;

  [[nodiscard]] Syscall in(Syscall call) const {
    call.args[1] = to_register(address_.data());
    call.args[2] = to_register(address_.size());
    return call;
  }
  [[nodiscard]] long error() const { return error_; }

 private:
  std::string address_;
  long folder_ = -1;
  long error_ = 0;
};

template <long (*kHandle)(const Syscall&, Resource&)>
long on_socket(const Syscall& call) {
  Resource* socket = resources::find(call.integer(0));
  if (socket == nullptr) {
    return -EBADF;
  }
  if (!socket->is_socket()) {
    return socket->type == ResourceType::output ? call.run() : -ENOTSOCK;
  }
  const Pin pin(socket);
  return kHandle(call, *socket);
}

ResourceType type_of(const Syscall& call) {
  return (call.args[1] & ~(SOCK_CLOEXEC | SOCK_NONBLOCK)) == SOCK_STREAM ? ResourceType::stream
                                                                         : ResourceType::datagram;
}

std::string name_of(const Resource& socket, std::string_view address) {
  return address_name(address, socket.type == ResourceType::datagram);
}

long on_create(const Syscall& call) {
  return open_channel(call, type_of(call), (call.args[1] & SOCK_CLOEXEC) != 0,
                      call.integer(0) == AF_NETLINK);
}

long on_create_pair(const Syscall& call) {
  return open_channel_pair(call, 3, type_of(call), (call.args[1] & SOCK_CLOEXEC) != 0);
}

long fetch_address(long number, Resource& socket, Address& address) {
  return control(Syscall::of(number, socket.descriptor, address.bytes, &address.size), socket, 0,
                 bytes_of(address));
}

long get_address(const Syscall& call, Resource& socket) {
  Address address;
  const long result = fetch_address(call.number, socket, address);
  if (failed(result)) {
    return result;
  }
  char* path = address.bytes + sizeof(sa_family_t);
  if (!socket.path.empty() && std::string_view(path).starts_with("/proc/self/fd/")) {
    std::memset(path, 0, sizeof(sockaddr_un::sun_path));
    address.size = sizeof(sa_family_t) + socket.path.copy(path, sizeof(sockaddr_un::sun_path)) + 1;
  }
  address.copy_to(call.pointer<void>(1), call.pointer<socklen_t>(2));
  return result;
}

std::string_view given_address(const Syscall& call) {
  return text_of(output(call, 1, std::min(call.size(2) & UINT_MAX, sizeof(sockaddr_storage))));
}

// The kernel may know the socket by a located path, which the program must not see.
void remember_path(Resource& socket, const std::string& name) {
  if (is_unix(name)) {
    socket.path = name.substr(kUnixPrefix.size());
  }
}

void name_bound(Resource& socket, std::string name) {
  // Two runs side by side could not both have such an address.
  const bool exclusive =
      is_unix(name) ? socket_file(name).empty() : !name.empty() && !name.ends_with(":0");
  Address address;
  if (!is_unix(name) && !failed(fetch_address(SYS_getsockname, socket, address))) {
    name = name_of(socket, address.text());
  }
  remember_path(socket, name);
  resources::name(socket, Endpoint::bound, name);
  journal::write({EventKind::bound, 0, socket.id, 0, exclusive ? 1 : 0, name});
}

long bind_socket(const Syscall& call, Resource& socket) {
  const LocatedAddress address(given_address(call), Intent::create);
  const std::string name = name_of(socket, given_address(call));
  const long result = backend->perform(
      {.syscall = address.in(call), .resource = &socket, .refusal = address.error(), .peer = name});
  if (!failed(result)) {
    name_bound(socket, name);
  }
  return result;
}

long connect_socket(const Syscall& call, Resource& socket) {
  const LocatedAddress address(given_address(call), Intent::read);
  const std::string name = name_of(socket, given_address(call));
  if (watcher != nullptr && socket.type == ResourceType::stream) {
    watcher->before_connect();
  }
  const long result = backend->perform({.kind = EventKind::connect,
                                        .syscall = address.in(call),
                                        .resource = &socket,
                                        .request = name,
                                        .refusal = address.error(),
                                        .peer = name});
  if (result != -ENOENT) {
    remember_path(socket, name);
    resources::name(socket, Endpoint::connected, name);
  }
  return result;
}

long accept_connection(const Syscall& call, Resource& listener) {
  const long flags = call.number == SYS_accept4 ? call.args[3] : 0;
  Address peer;
  const long result = backend->perform(
      {.kind = EventKind::open,
       .syscall = Syscall::of(SYS_accept4, call.args[0], peer.bytes, &peer.size, flags),
       .resource = &listener,
       .outputs = bytes_of(peer)});
  if (failed(result)) {
    return result;
  }
  int descriptor = static_cast<int>(result);
  Resource& socket = resources::add_channel(descriptor, listener.type, (flags & SOCK_CLOEXEC) != 0);
  socket.outside = backend->has_outside_peer(descriptor);
  socket.path = listener.path;
  resources::name(socket, Endpoint::accepted, name_of(socket, peer.text()));
  peer.copy_to(call.pointer<void>(1), call.pointer<socklen_t>(2));
  return descriptor;
}

std::int64_t option_of(const Syscall& call) {
  return (std::int64_t{call.integer(1)} << 32) | static_cast<std::uint32_t>(call.args[2]);
}

long set_option(const Syscall& call, Resource& socket) {
  return control(call, socket, option_of(call));
}

long get_option(const Syscall& call, Resource& socket) {
  auto* capacity = call.pointer<socklen_t>(4);
  if (capacity == nullptr || *capacity > USHRT_MAX) {
    return capacity == nullptr ? -EFAULT : -EINVAL;
  }
  std::string answer(sizeof(socklen_t) + *capacity, '\0');
  auto* size = new (answer.data()) socklen_t(*capacity);
  const long result =
      control(Syscall::of(call.number, call.args[0], call.args[1], call.args[2], size + 1, size),
              socket, option_of(call), answer);
  if (!failed(result)) {
    std::memcpy(call.pointer<void>(3), size + 1, std::min(*size, *capacity));
    *capacity = *size;
  }
  return result;
}

[[gnu::noinline]] long send_message(Resource& socket, msghdr message, int flags) {
  const std::string_view given(static_cast<const char*>(message.msg_name),
                               message.msg_name != nullptr ? message.msg_namelen : 0);
  const LocatedAddress address(given, Intent::read);
  const std::string peer = name_of(socket, given);
  if (!peer.empty()) {
    const Syscall located = address.in({});
    message.msg_name = located.pointer<void>(1);
    message.msg_namelen = located.size(2);
    if (std::exchange(socket.key, mix(0, peer)) != mix(0, peer)) {
      resources::name(socket, Endpoint::connected, peer);
    }
  }
  return carry(
      {EventKind::send, &socket, {message.msg_iov, message.msg_iovlen}, flags, &message, {}, peer});
}

void take_passed_descriptors(msghdr& message, int flags) {
  for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr;
       part = CMSG_NXTHDR(&message, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) {
      continue;
    }
    const std::size_t count = (part->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    for (int& descriptor : std::span(reinterpret_cast<int*>(CMSG_DATA(part)), count)) {
      resources::add_passed(descriptor, (flags & MSG_CMSG_CLOEXEC) != 0);
    }
  }
}

[[gnu::noinline]] long receive_message(Resource& socket, msghdr& message, int flags) {
  struct Answer {
    msghdr header;
    Address sender;
  };
  const std::size_t control_size = message.msg_control != nullptr ? message.msg_controllen : 0;
  std::string storage(sizeof(Answer) + std::min<std::size_t>(control_size, USHRT_MAX), '\0');
  auto* answer = new (storage.data()) Answer{};
  answer->header = {.msg_name = answer->sender.bytes,
                    .msg_namelen = answer->sender.size,
                    .msg_control = answer + 1,
                    .msg_controllen = storage.size() - sizeof(Answer)};
  const long result = carry({EventKind::receive,
                             &socket,
                             {message.msg_iov, message.msg_iovlen},
                             flags,
                             &answer->header,
                             storage});
  if (failed(result)) {
    return result;
  }
  answer->sender.size = answer->header.msg_namelen;
  answer->sender.copy_to(message.msg_name, &message.msg_namelen);
  message.msg_flags = answer->header.msg_flags;
  message.msg_controllen = std::min(answer->header.msg_controllen, storage.size() - sizeof(Answer));
  if (message.msg_controllen > 0) {
    std::memcpy(message.msg_control, answer + 1, message.msg_controllen);
    take_passed_descriptors(message, flags);
  }
  return result;
}

long send_to(const Syscall& call, Resource& socket) {
  iovec buffer{call.pointer<void>(1), call.size(2)};
  if (call.args[4] == 0) {
    return transfer(call.integer(0), EventKind::send, {&buffer, 1}, call.integer(3));
  }
  return send_message(socket,
                      {call.pointer<void>(4), static_cast<socklen_t>(call.args[5]), &buffer, 1},
                      call.integer(3));
}

long receive_from(const Syscall& call, Resource& socket) {
  iovec buffer{call.pointer<void>(1), call.size(2)};
  auto* capacity = call.pointer<socklen_t>(5);
  if (call.args[4] == 0 || capacity == nullptr) {
    return transfer(call.integer(0), EventKind::receive, {&buffer, 1}, call.integer(3));
  }
  msghdr message{call.pointer<void>(4), *capacity, &buffer, 1};
  const long result = receive_message(socket, message, call.integer(3));
  *capacity = message.msg_namelen;
  return result;
}

long exchange(bool sending, Resource& socket, msghdr& message, int flags) {
  if (message.msg_iovlen > IOV_MAX) {
    return -EMSGSIZE;
  }
  return sending ? send_message(socket, message, flags) : receive_message(socket, message, flags);
}

long exchange_one(const Syscall& call, Resource& socket) {
  return exchange(call.number == SYS_sendmsg, socket, *call.pointer<msghdr>(1), call.integer(2));
}

long exchange_many(const Syscall& call, Resource& socket) {
  int flags = call.integer(3) & ~MSG_WAITFORONE;
  long count = 0;
  for (mmsghdr& message : std::span(call.pointer<mmsghdr>(1), call.size(2) & UINT_MAX)) {
    const long result = exchange(call.number == SYS_sendmmsg, socket, message.msg_hdr, flags);
    if (failed(result)) {
      return count > 0 ? count : result;
    }
    message.msg_len = result;
    ++count;
    flags |= (call.integer(3) & MSG_WAITFORONE) != 0 ? MSG_DONTWAIT : 0;
  }
  return count;
}

}  // namespace

long on_send_to(const Syscall& call) { return on_socket<send_to>(call); }
long on_receive_from(const Syscall& call) { return on_socket<receive_from>(call); }

void add_socket_calls(HandlerTable& table) {
  table.set({SYS_socket}, on_create);
  table.set({SYS_socketpair}, on_create_pair);
  table.set({SYS_bind}, on_socket<bind_socket>);
  table.set({SYS_connect}, on_socket<connect_socket>);
  table.set({SYS_accept, SYS_accept4}, on_socket<accept_connection>);
  table.set({SYS_getsockname, SYS_getpeername}, on_socket<get_address>);
  table.set({SYS_setsockopt}, on_socket<set_option>);
  table.set({SYS_getsockopt}, on_socket<get_option>);
  table.set({SYS_sendto}, on_send_to);
  table.set({SYS_recvfrom}, on_receive_from);
  table.set({SYS_sendmsg, SYS_recvmsg}, on_socket<exchange_one>);
  table.set({SYS_sendmmsg, SYS_recvmmsg}, on_socket<exchange_many>);
}

}  // namespace halfdone::probe
