#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace halfdone::probe {

// "127.0.0.1:6379", "udp:[::1]:53", "unix:/run/x" or "unix:@abstract". Empty for an address that
// names no peer.
std::string address_name(std::string_view socket_address, bool datagram);

inline constexpr std::string_view kUnixPrefix = "unix:";

constexpr bool is_unix(std::string_view name) { return name.starts_with(kUnixPrefix); }

// Empty unless it is a Unix socket that has a file.
constexpr std::string_view socket_file(std::string_view name) {
  const std::string_view path = is_unix(name) ? name.substr(kUnixPrefix.size()) : "";
  return path.starts_with('@') ? "" : path;
}

// The names under which a socket may be bound to be the one that `peer` reaches.
std::vector<std::string> bindings_for(std::string_view peer);

}  // namespace halfdone::probe
