#pragma once

#include <unistd.h>

#include "recorder/probe/address.hpp"
#include "tests/unit/model/sides.hpp"

namespace halfdone::model {

inline constexpr int kOn = 1;

// Addresses that stay the test's own when a listener on one is closed, so that no connect can reach
// another process. Each port is held by a socket that never listens.
struct Addresses {
  explicit Addresses(Kernel& kernel) {
    for (const int family : {AF_INET, AF_INET, AF_INET6, AF_INET6}) {
      holders.push_back(hold(kernel, loopback(family)));
      if (holders.back() >= 0) {
        of[family].push_back(kernel.address(SYS_getsockname, holders.back()));
      }
    }
    for (const std::string& held : of[AF_INET]) {
      const sa_family_t family = AF_UNIX;
      of[AF_UNIX].push_back(
          std::string(probe::text_of({reinterpret_cast<const char*>(&family), 2})) + '\0' +
          "halfdone-" + probe::address_name(held, false));
    }
  }
  ~Addresses() { std::ranges::for_each(holders, ::close); }
  Addresses(const Addresses&) = delete;
  Addresses& operator=(const Addresses&) = delete;

  static int hold(Side& side, const std::string& address) {
    const int holder = side(SYS_socket, address.front(), SOCK_STREAM, 0);
    side(SYS_setsockopt, holder, SOL_SOCKET, SO_REUSEADDR, &kOn, sizeof kOn);
    if (side(SYS_bind, holder, address.data(), address.size()) == 0) {
      return holder;
    }
    side(SYS_close, holder);
    return -1;
  }

  // The two sides choose different ports.
  [[nodiscard]] std::string show(const std::string& address) const {
    const std::string name = probe::address_name(address, false);
    const bool is_chosen = !address.empty() && address.front() != AF_UNIX &&
                           !name.ends_with(":0") &&
                           std::ranges::count(of.at(address.front()), address) == 0;
    return (is_chosen ? name.substr(0, name.rfind(':')) + ":any" : name) + " size " +
           std::to_string(address.size());
  }

  std::map<int, std::vector<std::string>> of;  // by family
  std::vector<int> holders;
};

}  // namespace halfdone::model
