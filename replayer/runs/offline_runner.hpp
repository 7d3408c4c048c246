#pragma once

#include "replayer/runs/runner.hpp"

namespace halfdone {

// Replays one process of a baseline up to its trigger, and goes on under the model.
class OfflineRunner final : public Runner {
 public:
  // Of `launch`, only the streams and the time limit count.
  OfflineRunner(const RecordedRun& baseline, Launch launch, bool forks)
      : Runner(baseline, std::move(launch)), forks_(forks) {}

  // Why this process cannot be judged by itself, if so.
  [[nodiscard]] std::optional<std::string> obstacle(ProcessId id) const;

 private:
  RunResult run_once(const RunRequest& request) override;
  [[nodiscard]] Target target_of(const RunRequest& request) const override {
    return {request.process, 0};
  }
  void write_log(const std::filesystem::path& path, const RunRequest& request) const override;

  bool forks_;
};

// Why an offline run left the recording, if it did.
std::optional<std::string> departure_of(const RecordedRun& run);

}  // namespace halfdone
