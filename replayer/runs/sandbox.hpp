#pragma once

#include <filesystem>

#include "recorder/launch/descriptor.hpp"
#include "replayer/analysis/peers.hpp"

// What the kernel enforces on replays and injected runs, behind the probe's own redirecting and
// refusing. It also holds for programs that the probe cannot enter.
namespace halfdone {

// 0 where the kernel has no Landlock.
int landlock_version();
// The first version forbids every move between folders, which programs need.
inline constexpr int kLandlockWithFiles = 2;
inline constexpr int kLandlockWithPorts = 4;
inline constexpr int kLandlockWithSignals = 6;

bool has_seccomp();

// One set of Landlock rules. Where the kernel lacks what it needs, it restricts nothing.
class Ruleset {
 public:
  // No file is changed outside `scratch`, and no process outside the run is signalled.
  static Ruleset for_files(const std::filesystem::path& scratch);
  // No TCP port is connected to but those of the outside peers. It restricts nothing if the run
  // has a server of its own, whose port is not known yet.
  static Ruleset for_ports(const Peers& peers);

  // Async-signal-safe. Returns 0 or an errno.
  [[nodiscard]] int enforce() const;

 private:
  Descriptor rules_;
};

// Keeps probe::kGuardedCalls to the probe, but for making a stream socket, which can only listen
// without them. Async-signal-safe.
void guard_calls();

// Those rules, and no socket can be made at all. Async-signal-safe. Returns 0 or an errno.
int confine_replay(const Ruleset& files);

}  // namespace halfdone
