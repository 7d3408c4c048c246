#pragma once

#include <memory>

#include "recorder/launch/launch.hpp"
#include "replayer/runs/stage.hpp"

namespace halfdone {

// A live run that has paused at the end of its start-up. Later runs are forks of it, one at a time,
// on its stage. Only the thread that started it may use it, since it dies with that thread.
class ForkServer {
 public:
  // `start_up` is what it has recorded so far.
  ForkServer(std::unique_ptr<Stage> stage, pid_t pid, RecordedRun start_up);
  ~ForkServer();
  ForkServer(const ForkServer&) = delete;
  ForkServer& operator=(const ForkServer&) = delete;

  // Whether it is alive, and its start-up left nothing that a fork would lack.
  [[nodiscard]] bool is_usable() const;
  [[nodiscard]] world::Brief& brief() const { return stage_->brief; }

  // As supervise, with the stage put back as it was.
  RecordedRun run(Launch launch, const Run& described);

 private:
  pid_t fork();

  std::unique_ptr<Stage> stage_;
  pid_t pid_;
  Descriptor handle_;
  RecordedRun start_up_;
  std::uint32_t processes_;
  std::uint32_t addresses_;
  std::filesystem::path first_files_;
  std::error_code copy_error_;
};

}  // namespace halfdone
