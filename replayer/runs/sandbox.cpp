#include "replayer/runs/sandbox.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstddef>
#include <span>

#include "recorder/probe/address.hpp"
#include "recorder/probe/sys.hpp"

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

sock_filter load(std::size_t offset) {
  return BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<unsigned>(offset));
}
sock_filter answer(unsigned action) { return BPF_STMT(BPF_RET | BPF_K, action); }
sock_filter jump_if(long value, std::size_t skip, std::size_t else_skip) {
  return {BPF_JMP | BPF_JEQ | BPF_K, static_cast<std::uint8_t>(skip),
          static_cast<std::uint8_t>(else_skip), static_cast<unsigned>(value)};
}

void install(std::span<sock_filter> steps) {
  const sock_fprog filter{static_cast<unsigned short>(steps.size()), steps.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter);
}

std::optional<std::uint64_t> tcp_port(const std::string& name) {
  if (probe::is_unix(name) || name.starts_with("udp:")) {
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
  if (landlock_version() < kLandlockWithPorts ||
      std::ranges::any_of(peers.own,
                          [](const std::string& name) { return tcp_port(name).has_value(); })) {
    return ruleset;
  }
  ruleset.rules_ = create({.files = kRefer, .ports = kConnectTcp});
  allow(ruleset.rules_, "/", kRefer);
  for (const std::string& name : peers.outside) {
    if (const auto port = tcp_port(name)) {
      const PortRule rule{kConnectTcp, *port};
      syscall(SYS_landlock_add_rule, ruleset.rules_.get(), kPortRule, &rule, 0);
    }
  }
  return ruleset;
}

int Ruleset::enforce() const {
  const bool done = !rules_ || (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                                syscall(SYS_landlock_restrict_self, rules_.get(), 0) == 0);
  return done ? 0 : errno;
}

void guard_calls() {
  constexpr std::size_t kCount = std::size(probe::kGuardedCalls);
  constexpr unsigned kSocketTypeBits = 0xf;
  const sock_filter head[] = {load(offsetof(seccomp_data, nr)), jump_if(SYS_socket, 0, 3),
                              load(offsetof(seccomp_data, args[1])),
                              BPF_STMT(BPF_ALU | BPF_AND | BPF_K, kSocketTypeBits),
                              jump_if(SOCK_STREAM, kCount, kCount + 1)};
  const sock_filter tail[] = {answer(SECCOMP_RET_ALLOW), load(offsetof(seccomp_data, args[5])),
                              jump_if(probe::kProbeMark, 0, 1), answer(SECCOMP_RET_ALLOW),
                              answer(SECCOMP_RET_ERRNO | EPERM)};
  std::array<sock_filter, std::size(head) + kCount + std::size(tail)> steps{};
  auto* next = std::ranges::copy(head, steps.data()).out;
  for (std::size_t index = 0; index < kCount; ++index) {
    *next++ = jump_if(probe::kGuardedCalls[index], kCount - index, 0);
  }
  std::ranges::copy(tail, next);
  install(steps);
}

int confine_replay(const Ruleset& files) {
  guard_calls();
  sock_filter steps[] = {load(offsetof(seccomp_data, nr)), jump_if(SYS_socket, 0, 1),
                         answer(SECCOMP_RET_ERRNO | EACCES), answer(SECCOMP_RET_ALLOW)};
  install(steps);
  return files.enforce();
}

}  // namespace halfdone
