#include "replayer/runs/fork_server.hpp"

#include <linux/futex.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

namespace halfdone {
namespace {

namespace fs = std::filesystem;
using world::Forking;

constexpr auto kWholeTree = fs::copy_options::recursive | fs::copy_options::copy_symlinks;

}  // namespace

ForkServer::ForkServer(std::unique_ptr<Stage> stage, pid_t pid, RecordedRun start_up)
    : stage_(std::move(stage)),
      pid_(pid),
      handle_(syscall(SYS_pidfd_open, pid, 0)),
      start_up_(std::move(start_up)),
      processes_(stage_->memory.control().processes),
      addresses_(stage_->brief.address_count),
      first_files_(stage_->scratch.path() / "first") {
  fs::copy(stage_->files, first_files_, kWholeTree, copy_error_);
}

ForkServer::~ForkServer() {
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool ForkServer::is_usable() const {
  pollfd ended{handle_.get(), POLLIN, 0};
  return !copy_error_ && poll(&ended, 1, 0) == 0 &&
         std::ranges::none_of(start_up_.processes, [&](const auto& entry) {
           const Process& process = entry.second.process;
           return process.pid != pid_ && process.ending.how == Ending::How::stopped;
         });
}

RecordedRun ForkServer::run(Launch launch, const Run& described) {
  {
    // The folder itself must stay, since the sandbox knows it by its inode.
    const Scratch bin(stage_->scratch.path());
    for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(stage_->files), {})) {
      fs::rename(entry, bin.path() / entry.filename());
    }
  }
  fs::copy(first_files_, stage_->files, kWholeTree);
  probe::Control& control = stage_->memory.control();
  control.processes = processes_;
  control.abandoned = false;
  control.asker = 0;
  brief().address_count = addresses_;
  brief().reached = false;

  launch.start = [&] { return fork(); };
  RecordedRun result = start_up_;
  supervise(launch, described, stage_->memory, result);
  return result;
}

pid_t ForkServer::fork() {
  std::atomic<Forking>& stage = brief().forking;
  stage = Forking::asked;
  syscall(SYS_futex, &stage, FUTEX_WAKE, 1);
  for (Forking seen = stage; seen != Forking::done; seen = stage) {
    if (!is_usable()) {
      throw std::runtime_error("the process that runs are forked from has ended");
    }
    const timespec pause{.tv_nsec = 100'000'000};
    syscall(SYS_futex, &stage, FUTEX_WAIT, seen, &pause);
  }
  return brief().forked_pid;
}

}  // namespace halfdone
