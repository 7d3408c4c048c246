#pragma once

#include <list>
#include <memory>

#include "recorder/launch/launch.hpp"
#include "replayer/runs/stage.hpp"

namespace halfdone {

struct RunResult {
  RecordedRun run;
  bool reached = false;
  probe::Shortcuts taken = 0;
  Nanoseconds stalled_for = 0;
  Nanoseconds surely_waits = 0;  // how long a control may stall
};

// Makes runs on one stage, one at a time. A run may pause on its way, as a snapshot, and later runs
// are forks of the last snapshot before their own point. Only one thread may use it, since the
// snapshots die with the thread that started them.
class ForkServer {
 public:
  // With a `first` point, it takes its first snapshot there; without, it takes none.
  ForkServer(std::unique_ptr<Stage> stage, std::optional<world::Point> first);
  ~ForkServer();
  ForkServer(const ForkServer&) = delete;
  ForkServer& operator=(const ForkServer&) = delete;

  [[nodiscard]] const Stage& stage() const { return *stage_; }

  // As supervise. `launch` starts the program, where no snapshot serves.
  RunResult run(const Launch& launch, const Run& described, const world::Errand& errand);

 private:
  class Snapshot;

  Snapshot* last_before(const world::Point& point);
  [[nodiscard]] std::uint32_t free_slot() const;
  void set_stage(const Snapshot* from);
  void keep(std::unique_ptr<Snapshot> snapshot);

  std::unique_ptr<Stage> stage_;
  std::optional<world::Point> first_;
  std::uint32_t given_addresses_;
  std::chrono::nanoseconds quickest_fork_ = std::chrono::milliseconds(1);
  std::list<std::unique_ptr<Snapshot>> snapshots_;  // the one last used comes last
};

}  // namespace halfdone
