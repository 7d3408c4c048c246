#pragma once

#include "replayer/runs/runner.hpp"
#include "replayer/runs/sandbox.hpp"

namespace halfdone {

struct LiveOptions {
  // A process that was launched is started alone: by its own command, unless this is set.
  bool is_users_command = false;
  bool forks = true;
  std::string reset;  // a shell command, run before each run
};

// Runs a baseline's command again for real, steered along it.
class LiveRunner final : public Runner {
 public:
  LiveRunner(const RecordedRun& baseline, Launch launch, LiveOptions options = {});

  [[nodiscard]] const Peers& peers() const { return peers_; }
  // Runs that share a server or a port would disturb one another.
  [[nodiscard]] bool takes_turns() const {
    return !peers_.outside.empty() || peers_.exclusive || !options_.reset.empty();
  }

 private:
  RunResult run_once(const RunRequest& request) override;
  [[nodiscard]] Target target_of(const RunRequest& request) const override {
    return {request.process, request.errand.thread};
  }
  void write_log(const std::filesystem::path& path, const RunRequest& request) const override;
  [[nodiscard]] Launch launch_for(ProcessId process) const;
  [[nodiscard]] Descriptor recorded_input() const;

  LiveOptions options_;
  Peers peers_;
  Ruleset ports_;
  std::string input_;
};

}  // namespace halfdone
