#include "replayer/runs/sandbox.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstddef>
#include <fstream>

namespace halfdone {
namespace {

// From linux/landlock.h, which on the build machine may be older than the kernel.
struct RulesetAttributes {
  std::uint64_t files = 0;
  std::uint64_t ports = 0;
  std::uint64_t scopes = 0;
};
struct [[gnu::packed]] PathRule {
  std::uint64_t access;
  std::int32_t parent;
};
struct PortRule {
  std::uint64_t access;
  std::uint64_t port;
};
constexpr int kPathRule = 1;
constexpr int kPortRule = 2;
constexpr std::uint64_t kWriteFile = 1U << 1;
constexpr std::uint64_t kMakeAndRemove = 0x1ff0;
constexpr std::uint64_t kRefer = 1U << 13;
constexpr std::uint64_t kTruncate = 1U << 14;
constexpr std::uint64_t kConnectTcp = 1U << 1;
constexpr std::uint64_t kScopeSignals = 1U << 1;

Descriptor create(const RulesetAttributes& attributes) {
  return Descriptor(checked(syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0),
                            "cannot make a Landlock ruleset"));
}

void allow(const Descriptor& rules, const char* path, std::uint64_t access) {
  const Descriptor place(open(path, O_PATH | O_CLOEXEC));
  const PathRule rule{access, place.get()};
  if (place) {
    checked(syscall(SYS_landlock_add_rule, rules.get(), kPathRule, &rule, 0),
            "cannot add a Landlock rule");
  }
}

void allow_port(const Descriptor& rules, std::uint64_t port) {
  const PortRule rule{kConnectTcp, port};
  syscall(SYS_landlock_add_rule, rules.get(), kPortRule, &rule, 0);
}

std::optional<std::uint64_t> tcp_port(const std::string& name) {
  if (name.starts_with("unix:") || name.starts_with("udp:")) {
    return std::nullopt;
  }
  return std::strtoul(name.substr(name.rfind(':') + 1).c_str(), nullptr, 10);
}

}  // namespace

int landlock_version() {
  return static_cast<int>(std::max(syscall(SYS_landlock_create_ruleset, nullptr, 0, 1), 0L));
}

bool has_seccomp() {
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, nullptr) < 0 && errno == EFAULT;
}

Ruleset Ruleset::for_files(const std::filesystem::path& scratch) {
  Ruleset ruleset;
  if (const int version = landlock_version(); version >= kLandlockWithFiles) {
    const std::uint64_t on_files = kWriteFile | (version >= 3 ? kTruncate : 0);
    const std::uint64_t all = on_files | kMakeAndRemove | kRefer;
    ruleset.rules_ =
        create({.files = all, .scopes = version >= kLandlockWithSignals ? kScopeSignals : 0});
    allow(ruleset.rules_, scratch.c_str(), all);
    for (const char* device :
         {"/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"}) {
      allow(ruleset.rules_, device, on_files);
    }
  }
  return ruleset;
}

Ruleset Ruleset::for_ports(const Peers& peers) {
  Ruleset ruleset;
  if (landlock_version() < kLandlockWithPorts) {
    return ruleset;
  }
  ruleset.rules_ = create({.files = kRefer, .ports = kConnectTcp});
  allow(ruleset.rules_, "/", kRefer);
  for (const auto* names : {&peers.outside, &peers.own}) {
    for (const std::string& name : *names) {
      if (const auto port = tcp_port(name)) {
        allow_port(ruleset.rules_, *port);
      }
    }
  }
  // The kernel picks another port for the run's own servers each time.
  if (std::ranges::any_of(peers.own,
                          [](const std::string& name) { return tcp_port(name).has_value(); })) {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    std::ifstream("/proc/sys/net/ipv4/ip_local_port_range") >> first >> last;
    for (std::uint64_t port = first; port <= last; ++port) {
      allow_port(ruleset.rules_, port);
    }
  }
  return ruleset;
}

int Ruleset::enforce() const {
  const bool done = !rules_ || (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                                syscall(SYS_landlock_restrict_self, rules_.get(), 0) == 0);
  return done ? 0 : errno;
}

void forbid_sockets() {
  sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const sock_fprog filter{std::size(steps), steps};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter);
}

}  // namespace halfdone
