#include "replayer/world/forking.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <map>
#include <utility>

#include "recorder/probe/clock.hpp"
#include "recorder/probe/dispatch.hpp"
#include "recorder/probe/session.hpp"
#include "recorder/probe/signals.hpp"
#include "recorder/probe/syscalls/families.hpp"

namespace halfdone::world {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

std::string link_to(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

std::string target_of(const std::string& link) {
  std::string path(PATH_MAX, '\0');
  path.resize(std::max(sys(SYS_readlink, link.c_str(), path.data(), path.size()), 0L));
  return path;
}

// halfdone puts the scratch folder back before each run, which makes new files of those in it. So a
// fork opens each again by its name, and gets a position of its own too.
class OpenFiles {
 public:
  explicit OpenFiles(std::string_view scratch) : folder_(target_of("/proc/self/cwd")) {
    for (int number = 0; number < std::ssize(resources::all()); ++number) {
      const probe::Resource* resource = resources::all()[number];
      struct stat status{};
      if (resource != nullptr && resource->type == ResourceType::file &&
          !failed(sys(SYS_fstat, number, &status))) {
        const std::string name = target_of(link_to(number));
        File& file = files_[resource];
        file.numbers.push_back(number);
        file.is_unnamed = S_ISREG(status.st_mode) && status.st_nlink == 0;
        file.path = name.starts_with(scratch) && !file.is_unnamed ? name : link_to(number);
      }
    }
  }

  void open_again() const {
    sys(SYS_chdir, folder_.c_str());
    for (const auto& [resource, file] : files_) {
      const long made = copy_of(file);
      for (const int number : file.numbers) {
        sys(SYS_dup3, made, number, sys(SYS_fcntl, number, F_GETFD) == FD_CLOEXEC ? O_CLOEXEC : 0);
      }
      sys(SYS_close, made);
    }
  }

 private:
  struct File {
    std::vector<int> numbers;
    std::string path;
    bool is_unnamed = false;
  };

  static long copy_of(const File& file) {
    const int old = file.numbers.front();
    const long flags = sys(SYS_fcntl, old, F_GETFL);
    long made = sys(SYS_open, file.path.c_str(), file.is_unnamed ? O_RDONLY : flags & ~O_NOFOLLOW);
    if (file.is_unnamed) {
      const long content = std::exchange(made, sys(SYS_memfd_create, "halfdone", 0));
      while (sys(SYS_sendfile, made, content, nullptr, INT_MAX) > 0) {
      }
      sys(SYS_close, content);
    }
    sys(SYS_fcntl, made, F_SETFL, flags);
    sys(SYS_lseek, made, sys(SYS_lseek, old, 0, SEEK_CUR), SEEK_SET);
    return made;
  }

  std::string folder_;
  std::map<const probe::Resource*, File> files_;
};

void announce(std::atomic<Forking>& forking, Forking stage) {
  forking = stage;
  sys(SYS_futex, &forking, FUTEX_WAKE, INT_MAX);
}

}  // namespace

bool wants_pause(const Brief& brief) {
  return brief.forking[brief.pauses_as] == Forking::wanted &&
         real_clock(CLOCK_PROCESS_CPUTIME_ID) >= brief.pause_saves && !has_shared_memory() &&
         sys(SYS_getppid) == session::control().supervisor;
}

bool shares_nothing() {
  int unread = 0;
  sys(SYS_ioctl, 0, FIONREAD, &unread);
  return unread == 0 && threads::all().size() == 1 &&
         std::ranges::none_of(resources::all(), [](const probe::Resource* one) {
           return one != nullptr && one->is_channel() && one->id != make_id(Sort::inherited, 0);
         });
}

void pause_for_forks(Brief& brief) {
  std::atomic<Forking>& forking = brief.forking[brief.pauses_as];
  const OpenFiles files(brief.scratch);
  announce(forking, Forking::ready);
  for (;;) {
    Forking stage = Forking::asked;
    if (!forking.compare_exchange_strong(stage, Forking::begun)) {
      sys(SYS_futex, &forking, FUTEX_WAIT, stage, nullptr);
    } else if (const long child = sys(SYS_clone, CLONE_PARENT | SIGCHLD, 0); child == 0) {
      break;
    } else if (failed(child)) {
      sys(SYS_exit_group, kFailedStatus);
    }
  }
  sys(SYS_setsid);
  sys(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  arm_trap();
  signals::resume_ticking();
  files.open_again();
  session::begin_again();
  brief.forked_pid = static_cast<int>(sys(SYS_getpid));
  announce(forking, Forking::done);
}

}  // namespace halfdone::world
