#include "replayer/runs/live_runner.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "recorder/launch/collector.hpp"
#include "recorder/launch/interrupt.hpp"
#include "replayer/analysis/text.hpp"
#include "replayer/runs/log_file.hpp"
#include "replayer/runs/relaunch.hpp"
#include "replayer/runs/runs.hpp"

namespace halfdone {
namespace {

constexpr const char* kOwnInput = "/proc/self/fd/0";

void run_reset(const std::string& command) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, nowhere(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, nowhere(), STDOUT_FILENO);
  const char* arguments[] = {"sh", "-c", command.c_str(), nullptr};
  // A server that it starts must not become halfdone's, to be killed at the end.
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  pid_t shell = 0;
  int status = 0;
  errno = posix_spawn(&shell, "/bin/sh", &actions, nullptr, const_cast<char**>(arguments), environ);
  posix_spawn_file_actions_destroy(&actions);
  checked(errno == 0 ? 0 : -1, "cannot run --reset");
  while (waitpid(shell, &status, 0) < 0 && errno == EINTR) {
  }
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (status != 0 && interrupt::received() == 0) {
    throw std::runtime_error("the command of --reset " + describe_ending(ending_from(status)));
  }
}

}  // namespace

LiveRunner::LiveRunner(const RecordedRun& baseline, Launch launch, LiveOptions options)
    : Runner(baseline, std::move(launch)),
      options_(std::move(options)),
      peers_(find_peers(baseline)),
      ports_(Ruleset::for_ports(peers_)),
      input_(standard_input_of(baseline)) {}

void LiveRunner::write_log(const std::filesystem::path& path, const RunRequest& request) const {
  write_steering_log(path, baseline().processes.at(request.process), request.errand.thread);
}

Launch LiveRunner::launch_for(ProcessId process) const {
  Launch launch = this->launch();
  if (const RecordedProcess* root = baseline().launched_root(process)) {
    launch.lineage = root->process.lineage;
    if (!options_.is_users_command) {
      launch.command = command_here(root->process.command);
      launch.environment = environment_with(variables_below(baseline(), *root), launch.environment);
    }
  }
  return launch;
}

RunResult LiveRunner::run_once(const RunRequest& request) {
  if (!options_.reset.empty()) {
    run_reset(options_.reset);
  }
  std::unique_ptr<ForkServer>& server = server_for(request);
  if (!server) {
    server = std::make_unique<ForkServer>(
        stage_for(world::Mode::live, request, peers_.outside),
        options_.forks && is_quiet() ? std::optional(world::Point{}) : std::nullopt);
  }
  Launch launch = launch_for(request.process);
  const Descriptor input = recorded_input();
  const Ruleset files = Ruleset::for_files(server->stage().files);
  launch.standard_streams[0] = input.get();
  launch.confine = [&] {
    guard_calls();
    const int error = files.enforce();
    return error != 0 ? error : ports_.enforce();
  };
  RunRequest whole = request;
  whole.errand.point = {};
  whole.errand.takeover = world::Takeover::never;
  // The one may clean a server, and the other flush what a parent goes on to read.
  if (!peers_.outside.empty()) {
    whole.errand.allowed &= ~probe::kTestRunnersEnd;
  }
  if (baseline().processes.at(request.process).process.parent != 0) {
    whole.errand.allowed &= ~(probe::kTestRunnersEnd | probe::kFinalization);
  }
  return run_on(*server, std::move(launch), whole);
}

// A pipe where it fits in one, since an event loop cannot wait on a file.
Descriptor LiveRunner::recorded_input() const {
  if (input_.empty() && std::filesystem::is_regular_file(kOwnInput)) {
    return Descriptor(
        open(kOwnInput, O_RDONLY | O_CLOEXEC));  // one that the recording may not hold
  }
  int ends[2] = {};
  checked(pipe2(ends, O_CLOEXEC), "cannot make a pipe");
  Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  if (fcntl(writing.get(), F_GETPIPE_SZ) < std::ssize(input_)) {
    writing = Descriptor(checked(memfd_create("input", MFD_CLOEXEC), "cannot keep the input"));
    reading = Descriptor(dup(writing.get()));
  }
  checked(write(writing.get(), input_.data(), input_.size()), "cannot keep the input");
  lseek(reading.get(), 0, SEEK_SET);
  return reading;
}

}  // namespace halfdone
