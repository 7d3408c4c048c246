#include "recorder/launch/launch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>

#include "recorder/launch/answerer.hpp"
#include "recorder/launch/collector.hpp"
#include "recorder/launch/executable.hpp"
#include "recorder/launch/interrupt.hpp"
#include "recorder/launch/scratch.hpp"

namespace halfdone {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto kTidyEvery = 200ms;

// High, so that the program's own descriptors have the numbers that they would have.
int session_descriptor() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int>(std::min<rlim_t>(limit.rlim_cur, 1024) - 1);
}

// LD_PRELOAD has no quoting, so a probe with a separator in its path is reached through a link.
std::string preload_path() {
  static const std::filesystem::path library = probe_library();
  const auto is_plain = [](const std::string& path) {
    return path.find_first_of(" :") == std::string::npos;
  };
  if (is_plain(library)) {
    return library;
  }
  static const Scratch folder(is_plain(std::filesystem::temp_directory_path())
                                  ? std::filesystem::temp_directory_path()
                                  : "/tmp");
  const std::filesystem::path link = folder.path() / library.filename();
  std::error_code already_there;
  std::filesystem::create_symlink(library, link, already_there);
  return link;
}

std::vector<std::string> entries_for(const Launch& launch) {
  Environment environment = launch.environment;
  const auto preload = environment.find("LD_PRELOAD");
  environment["LD_PRELOAD"] =
      preload_path() + (preload != environment.end() ? ":" + preload->second : "");
  environment[probe::kSessionVariable] =
      fmt::format("{}:0:{:x}", session_descriptor(), launch.lineage);
  std::vector<std::string> entries;
  for (const auto& [name, value] : environment) {
    entries.push_back(fmt::format("{}={}", name, value));
  }
  return entries;
}

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) {
    pointers.push_back(const_cast<char*>(text.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

// Returns an errno.
int become(const Launch& launch, int memory, char* const* arguments, char* const* environment) {
  if (launch.detached) {
    setsid();
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  personality(personality(0xffffffff) | ADDR_NO_RANDOMIZE);
  for (int stream = 0; stream < 3; ++stream) {
    dup2(launch.standard_streams[stream], stream);
  }
  if (dup2(memory, session_descriptor()) < 0 || chdir(launch.command.directory.c_str()) < 0) {
    return errno;
  }
  if (const int error = launch.confine ? launch.confine() : 0; error != 0) {
    return error;
  }
  execve(launch.command.executable.c_str(), arguments, environment);
  return errno;
}

pid_t start(const Launch& launch, int memory) {
  const std::vector<std::string> entries = entries_for(launch);
  const std::vector<char*> arguments = pointers_to(launch.command.arguments);
  const std::vector<char*> environment = pointers_to(entries);
  volatile int error = 0;
  // NOLINTBEGIN(clang-analyzer-*,bugprone-unsafe-functions): a fork would copy a loaded recording
  const pid_t pid = vfork();
  if (pid == 0) {
    error = become(launch, memory, arguments.data(), environment.data());
    _exit(probe::kFailedStatus);
  }
  // NOLINTEND(clang-analyzer-*,bugprone-unsafe-functions)
  checked(pid, "cannot start a process");
  if (error != 0) {
    waitpid(pid, nullptr, 0);
    throw std::system_error(error, std::generic_category(),
                            "cannot run " + launch.command.executable);
  }
  return pid;
}

// The first process of a run. It is killed if halfdone gives up on it.
class Root {
 public:
  Root(pid_t pid, bool leads_group)
      : pid_(pid), leads_group_(leads_group), handle_(syscall(SYS_pidfd_open, pid, 0)) {}
  ~Root() {
    if (!reaped_) {
      kill(pid_, SIGKILL);
      reap();
    }
  }
  Root(const Root&) = delete;
  Root& operator=(const Root&) = delete;

  [[nodiscard]] pid_t pid() const { return pid_; }

  [[nodiscard]] bool ends_within(std::chrono::nanoseconds time) const {
    pollfd ended{handle_.get(), POLLIN, 0};
    const timespec limit{0, time.count()};
    ppoll(&ended, 1, &limit, nullptr);
    siginfo_t info{};
    return waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
  }

  pid_t let_go() {
    reaped_ = true;
    return pid_;
  }

  int reap() {
    reaped_ = true;
    if (leads_group_) {
      kill(-pid_, SIGKILL);
    }
    int status = 0;
    while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
    }
    while (leads_group_ && waitpid(-pid_, nullptr, 0) > 0) {
    }
    return status;
  }

 private:
  pid_t pid_;
  bool leads_group_;
  Descriptor handle_;
  bool reaped_ = false;
};

// Returns false if it had to stop the run.
bool watch(const Launch& launch, const Root& root, Collector& collector) {
  auto next_tidy = Clock::now() + kTidyEvery;
  int to_forward = 0;
  std::chrono::nanoseconds pause = 1ms;
  while (!root.ends_within(pause) && !(launch.has_paused && launch.has_paused())) {
    // Often enough that a ring is never more than a quarter full.
    const bool hurry = collector.drain() > probe::kRingSize / 8;
    pause = std::clamp<std::chrono::nanoseconds>(hurry ? pause / 8 : pause * 2, 10us, 2ms);
    const auto now = Clock::now();
    if ((launch.stop_at && now > *launch.stop_at) ||
        (launch.detached && interrupt::received() != 0)) {
      kill(root.pid(), SIGKILL);
      return false;
    }
    if (now >= next_tidy) {
      next_tidy = now + kTidyEvery;
      collector.tidy();
      collector.declare_hang_if_all_wait();
      // One period late, so that a program which got the signal too can end of that one.
      if (const int signal =
              std::exchange(to_forward, launch.detached ? 0 : interrupt::take_unshared())) {
        kill(root.pid(), signal);
      }
    }
  }
  return true;
}

}  // namespace

Environment own_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const std::size_t equals = text.find('='); equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

Run supervise(const Launch& launch, Run run, const SharedMemory& memory, RunSink& sink) {
  run.command = launch.command;
  run.startedAt = std::chrono::system_clock::now().time_since_epoch() / 1ns;
  const auto started = Clock::now();
  Root root(launch.start ? launch.start() : start(launch, memory.descriptor()), launch.detached);
  sink.take(run);

  std::optional<Answerer> answerer;
  if (run.survey.detail != Detail::none) {
    answerer.emplace(memory);
  }
  Collector collector(memory, sink);
  const bool finished = watch(launch, root, collector);
  run.duration = (Clock::now() - started) / 1ns;
  if (finished && launch.has_paused && launch.has_paused()) {
    collector.finish(root.pid(), {Ending::How::stopped});
    launch.keep(root.let_go());
    return run;
  }
  if (launch.leaves_nothing) {
    collector.kill_all();
  }
  const Ending ending = ending_from(root.reap());
  run.ending = finished ? ending : Ending{Ending::How::stopped};
  run.notices = collector.finish(root.pid(), run.ending);
  if (collector.has_hung()) {
    run.ending = {Ending::How::hung};
  }
  const auto program = std::filesystem::path(launch.command.directory) / launch.command.executable;
  if (const auto why = launch.start ? std::nullopt : why_unfollowed(program.lexically_normal())) {
    run.notices.push_back(
        {memory.control().processes == 0 ? NoticeKind::unfollowed : NoticeKind::remark, *why});
  }
  sink.take(run);
  return run;
}

OrphanKeeper::OrphanKeeper() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

OrphanKeeper::~OrphanKeeper() {
  for (bool any = true; any;) {
    any = false;
    std::ifstream children(fmt::format("/proc/self/task/{}/children", getpid()));
    for (pid_t child = 0; children >> child; any = true) {
      kill(child, SIGKILL);
      waitpid(child, nullptr, 0);
    }
  }
}

}  // namespace halfdone
