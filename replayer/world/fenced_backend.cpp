#include "replayer/world/fenced_backend.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "recorder/probe/address.hpp"
#include "recorder/probe/hash.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/paths.hpp"
#include "recorder/probe/session.hpp"
#include "recorder/probe/simulation.hpp"

namespace halfdone::world {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

bool is_missing_socket(std::string_view peer) {
  if (socket_file(peer).empty()) {
    return false;
  }
  const Location location = locate(absolute_path(AT_FDCWD, socket_file(peer)), Intent::read, true);
  return location.error != 0 || failed(sys(SYS_access, location.path.c_str(), F_OK));
}

long parent_of(long pid) {
  const long file = sys(SYS_open, ("/proc/" + std::to_string(pid) + "/stat").c_str(), O_RDONLY);
  std::string status(512, '\0');
  sys(SYS_read, file, status.data(), status.size() - 1);
  sys(SYS_close, file);
  const std::size_t name_end = status.rfind(") ");
  return name_end == std::string::npos ? 0 : std::strtol(&status[name_end + 4], nullptr, 10);
}

// halfdone adopts orphans, so every process that a run started descends from it. A group is
// judged by its leader.
bool may_signal(long target) {
  if (target == 0 || sys(SYS_kill, target, 0) == -ESRCH) {
    return true;
  }
  for (long pid = std::labs(target); pid > 1;) {
    pid = parent_of(pid);
    if (pid == session::control().supervisor) {
      return true;
    }
  }
  return false;
}

}  // namespace

long FencedBackend::execute(const Call& call) {
  const long number = call.syscall.number;
  if (number == SYS_connect && !may_reach(call.peer)) {
    return is_missing_socket(call.peer) ? -ENOENT : -ECONNREFUSED;
  }
  const bool signals = number == SYS_kill || number == SYS_tkill || number == SYS_tgkill ||
                       number == SYS_rt_sigqueueinfo || number == SYS_rt_tgsigqueueinfo;
  if (((signals && call.detail != 0) || number == SYS_pidfd_open) &&
      !may_signal(call.syscall.integer(0))) {
    journal::notice(NoticeKind::refused,
                    "the program tried to signal a process that it did not start");
    return -EPERM;
  }
  return KernelBackend::execute(call);
}

long FencedBackend::execute(const Transfer& transfer) {
  return may_reach(transfer.peer) ? KernelBackend::execute(transfer) : -ECONNREFUSED;
}

void FencedBackend::claim_address(const std::string& name) {
  KernelBackend::claim_address(name);
  const std::uint32_t index = brief_.address_count.fetch_add(1);
  if (index < Brief::kMostAddresses) {
    brief_.addresses[index] = mix(0, name);
  }
}

bool FencedBackend::may_reach(std::string_view peer) const {
  if (peer.empty() || simulation != nullptr || is_own(peer)) {
    return true;
  }
  const auto known = std::span(brief_.addresses)
                         .first(std::min<std::size_t>(brief_.address_count, Brief::kMostAddresses));
  for (const std::string& name : bindings_for(peer)) {
    if (std::ranges::any_of(known, [&](const auto& hash) { return hash == mix(0, name); })) {
      return true;
    }
  }
  if (!is_missing_socket(peer)) {
    journal::notice(NoticeKind::refused, "the program tried to reach " + std::string(peer) +
                                             ", which its baseline did not use");
  }
  return false;
}

}  // namespace halfdone::world
