#include "replayer/runs/fork_server.hpp"

#include <linux/futex.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <ranges>

namespace halfdone {
namespace {

namespace fs = std::filesystem;
using world::Brief;
using world::Forking;

// A fork spends about this many times longer on copying pages than it took to make. It would spend
// that after a snapshot too.
constexpr int kForksWorthASnapshot = 8;

void copy_entries(const fs::path& from, const fs::path& to) {
  for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
    const fs::path copy = to / entry.path().filename();
    if (entry.is_symlink()) {
      fs::copy_symlink(entry, copy);
      continue;
    }
    if (entry.is_directory()) {
      fs::create_directory(copy, entry);
      copy_entries(entry, copy);
    } else if (entry.is_socket()) {
      checked(mknod(copy.c_str(), S_IFSOCK | S_IRWXU, 0), "cannot copy a socket");
    } else {
      fs::copy_file(entry, copy);
    }
    fs::last_write_time(copy, entry.last_write_time());
  }
}

// A stretch of a run. Snapshots share those that lead up to them.
struct Stretch {
  std::shared_ptr<const Stretch> before;
  RecordedRun part;
};

void append(RecordedRun& whole, const RecordedRun& part) {
  whole.take(part.run);
  for (const auto& [id, later] : part.processes) {
    const RecordedProcess& earlier = whole.processes[id];
    Process process = later.process;
    process.tasks += earlier.process.tasks;
    if (process.modelledFrom) {
      *process.modelledFrom += earlier.events.size();
    }
    whole.take(process);
    whole.take(id, later.definitions);
    whole.take(id, later.events);
  }
}

RecordedRun joined(const Stretch* last, RecordedRun tail) {
  std::vector<const RecordedRun*> parts{&tail};
  for (; last != nullptr; last = last->before.get()) {
    parts.push_back(&last->part);
  }
  if (parts.size() == 1) {
    return tail;
  }
  RecordedRun whole;
  for (const RecordedRun* part : parts | std::views::reverse) {
    append(whole, *part);
  }
  return whole;
}

}  // namespace

class ForkServer::Snapshot {
 public:
  Snapshot(const Stage& stage, pid_t pid, Stretch stretch)
      : point(stage.brief.errand.point),
        slot(stage.brief.pauses_as),
        past(std::make_shared<const Stretch>(std::move(stretch))),
        processes(stage.memory.control().processes),
        addresses(stage.brief.address_count),
        brief_(stage.brief),
        pid_(pid),
        handle_(syscall(SYS_pidfd_open, pid, 0)) {
    // A child that is still there would be missing from each fork.
    is_whole_ = std::ranges::none_of(past->part.processes, [&](const auto& entry) {
      const Process& process = entry.second.process;
      return process.pid != pid && process.ending.how == Ending::How::stopped;
    });
    try {
      if (!fs::is_empty(stage.files)) {
        copy_entries(stage.files, files.emplace(stage.scratch.path()).path());
      }
    } catch (const std::system_error&) {
      is_whole_ = false;
    }
  }
  ~Snapshot() {
    kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  Snapshot(const Snapshot&) = delete;
  Snapshot& operator=(const Snapshot&) = delete;

  [[nodiscard]] bool is_usable() const {
    pollfd ended{handle_.get(), POLLIN, 0};
    return is_whole_ && poll(&ended, 1, 0) == 0;
  }

  [[nodiscard]] pid_t fork() const {
    std::atomic<Forking>& stage = brief_.forking[slot];
    stage = Forking::asked;
    syscall(SYS_futex, &stage, FUTEX_WAKE, 1);
    for (Forking seen = stage; seen != Forking::done; seen = stage) {
      if (!is_usable()) {
        throw std::runtime_error("the process that runs are forked from has ended");
      }
      const timespec pause{.tv_nsec = 100'000'000};
      syscall(SYS_futex, &stage, FUTEX_WAIT, seen, &pause);
    }
    return brief_.forked_pid;
  }

  world::Point point;
  std::uint32_t slot;
  std::shared_ptr<const Stretch> past;
  std::uint32_t processes;
  std::uint32_t addresses;
  std::optional<Scratch> files;

 private:
  Brief& brief_;
  pid_t pid_;
  Descriptor handle_;
  bool is_whole_;
};

ForkServer::ForkServer(std::unique_ptr<Stage> stage, std::optional<world::Point> first)
    : stage_(std::move(stage)), first_(first), given_addresses_(stage_->brief.address_count) {}

ForkServer::~ForkServer() = default;

RunResult ForkServer::run(const Launch& launch, const Run& described, const world::Errand& errand) {
  Brief& brief = stage_->brief;
  for (;;) {
    const Snapshot* from =
        errand.takeover != world::Takeover::afresh ? last_before(errand.point) : nullptr;
    set_stage(from);
    brief.errand = errand;
    const bool pauses = first_ && errand.takeover != world::Takeover::afresh &&
                        (from == nullptr || from->point != errand.point);
    // A takeover must come at its own point, even if the run does not pause.
    if (pauses && from == nullptr && errand.takeover == world::Takeover::never) {
      brief.errand.point = std::min(*first_, errand.point);
    }
    brief.pauses_as = free_slot();
    brief.pause_saves = from != nullptr ? kForksWorthASnapshot * quickest_fork_.count() : 0;
    brief.forking[brief.pauses_as] = pauses ? Forking::wanted : Forking::unwanted;

    Launch this_one = launch;
    pid_t paused = 0;
    if (from != nullptr) {
      this_one.start = [&] {
        const auto asked = std::chrono::steady_clock::now();
        const pid_t child = from->fork();
        quickest_fork_ = std::min(quickest_fork_, std::chrono::steady_clock::now() - asked);
        return child;
      };
    }
    this_one.has_paused = [&] { return brief.forking[brief.pauses_as] == Forking::ready; };
    this_one.keep = [&](pid_t pid) { paused = pid; };
    Stretch stretch{from != nullptr ? from->past : nullptr, RecordedRun()};
    supervise(this_one, described, stage_->memory, stretch.part);
    if (paused == 0) {
      const world::Tidings& told = brief.tidings;
      return {joined(stretch.before.get(), std::move(stretch.part)), told.reached, told.taken,
              told.stalled_for, told.surely_waits};
    }
    keep(std::make_unique<Snapshot>(*stage_, paused, std::move(stretch)));
  }
}

ForkServer::Snapshot* ForkServer::last_before(const world::Point& point) {
  snapshots_.remove_if([](const auto& snapshot) { return !snapshot->is_usable(); });
  auto best = snapshots_.end();
  for (auto one = snapshots_.begin(); one != snapshots_.end(); ++one) {
    if ((*one)->point <= point && (best == snapshots_.end() || (*best)->point < (*one)->point)) {
      best = one;
    }
  }
  if (best == snapshots_.end()) {
    return nullptr;
  }
  snapshots_.splice(snapshots_.end(), snapshots_, best);
  return best->get();
}

std::uint32_t ForkServer::free_slot() const {
  std::uint32_t slot = 0;
  while (std::ranges::any_of(snapshots_, [&](const auto& one) { return one->slot == slot; })) {
    ++slot;
  }
  return slot;
}

void ForkServer::keep(std::unique_ptr<Snapshot> snapshot) {
  if (!snapshot->is_usable()) {
    first_.reset();
    return;
  }
  snapshots_.push_back(std::move(snapshot));
  if (snapshots_.size() == Brief::kMostPaused) {
    // All others can be made again from the earliest.
    const auto earliest =
        std::ranges::min_element(snapshots_, {}, [](const auto& one) { return one->point; });
    snapshots_.erase(std::next(snapshots_.begin(), earliest == snapshots_.begin() ? 1 : 0));
  }
}

void ForkServer::set_stage(const Snapshot* from) {
  if (!fs::is_empty(stage_->files)) {
    // The folder itself must stay, since the sandbox knows it by its inode.
    const Scratch bin(stage_->scratch.path());
    for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(stage_->files), {})) {
      fs::rename(entry, bin.path() / entry.filename());
    }
  }
  if (from != nullptr && from->files) {
    copy_entries(from->files->path(), stage_->files);
  }
  probe::Control& control = stage_->memory.control();
  control.processes = from != nullptr ? from->processes : 0;
  control.abandoned = false;
  control.asker = 0;
  stage_->brief.address_count = from != nullptr ? from->addresses : given_addresses_;
  std::construct_at(&stage_->brief.tidings);
}

}  // namespace halfdone
