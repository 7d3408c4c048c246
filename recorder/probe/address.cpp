#include "recorder/probe/address.hpp"

#include <arpa/inet.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace halfdone::probe {
namespace {

std::string host_and_port(int family, const void* host, in_port_t port) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family, host, text.data(), text.size());
  const std::string name = text.data();
  return (family == AF_INET6 ? "[" + name + "]" : name) + ":" + std::to_string(ntohs(port));
}

std::string unix_name(std::string_view path) {
  if (path.empty()) {
    return {};
  }
  if (path.front() == '\0') {
    return path.size() > 1 ? "unix:@" + std::string(path.substr(1)) : std::string();
  }
  return "unix:" + std::string(path.substr(0, path.find('\0')));
}

}  // namespace

std::string address_name(std::string_view socket_address, bool datagram) {
  sockaddr_storage storage{};
  std::memcpy(&storage, socket_address.data(), std::min(socket_address.size(), sizeof storage));
  const std::string protocol = datagram ? "udp:" : "";
  switch (storage.ss_family) {
    case AF_INET: {
      const auto& address = reinterpret_cast<const sockaddr_in&>(storage);
      return protocol + host_and_port(AF_INET, &address.sin_addr, address.sin_port);
    }
    case AF_INET6: {
      const auto& address = reinterpret_cast<const sockaddr_in6&>(storage);
      if (IN6_IS_ADDR_V4MAPPED(&address.sin6_addr)) {
        return protocol + host_and_port(AF_INET, &address.sin6_addr.s6_addr[12], address.sin6_port);
      }
      return protocol + host_and_port(AF_INET6, &address.sin6_addr, address.sin6_port);
    }
    case AF_UNIX:
      return unix_name(socket_address.substr(sizeof(sa_family_t)));
    default:
      return {};
  }
}

std::vector<std::string> bindings_for(std::string_view peer) {
  std::vector<std::string> names{std::string(peer)};
  const std::string protocol = peer.starts_with("udp:") ? "udp:" : "";
  const std::string_view host = peer.substr(protocol.size());
  if (host.starts_with("127.") || host.starts_with("[::1]:")) {
    const std::string port(host.substr(host.rfind(':')));
    names.push_back(protocol + "[::]" + port);
    if (host.starts_with("127.")) {
      names.push_back(protocol + "0.0.0.0" + port);
    }
  }
  return names;
}

}  // namespace halfdone::probe
