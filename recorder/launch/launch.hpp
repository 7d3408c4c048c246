#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "recorder/launch/recorded_run.hpp"
#include "recorder/launch/shared_memory.hpp"

namespace halfdone {

using Environment = std::map<std::string, std::string>;
Environment own_environment();

struct Launch {
  Command command;
  Environment environment = own_environment();
  std::uint64_t lineage = static_cast<std::uint64_t>(probe::Start::command);
  std::array<int, 3> standard_streams{0, 1, 2};

  // In a session of its own, away from the terminal, and ended at once by an interrupt.
  bool detached = false;
  // Whether processes that outlive the first one are killed.
  bool leaves_nothing = false;
  std::optional<std::chrono::steady_clock::time_point> stop_at;

  // Runs between vfork and exec, so it may only make system calls. Returns 0 or an errno.
  std::function<int()> confine;

  // In place of starting the command: gives a child of halfdone's that runs it already.
  std::function<pid_t()> start;
  // Once this is true, the first process is left alive and handed to `keep`.
  std::function<bool()> has_paused;
  std::function<void(pid_t)> keep;
};

// Runs the command under the probe until its first process ends. `run` gives the id and injection.
Run supervise(const Launch& launch, Run run, const SharedMemory& memory, RunSink& sink);

// Makes orphans halfdone's own, and kills whatever is left of them at the end.
class OrphanKeeper {
 public:
  OrphanKeeper();
  ~OrphanKeeper();
  OrphanKeeper(const OrphanKeeper&) = delete;
  OrphanKeeper& operator=(const OrphanKeeper&) = delete;
};

}  // namespace halfdone
