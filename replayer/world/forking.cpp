#include "replayer/world/forking.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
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

void replace(int number, long with) {
  sys(SYS_dup3, with, number, sys(SYS_fcntl, number, F_GETFD) == FD_CLOEXEC ? O_CLOEXEC : 0);
}

int unread_in(int descriptor) {
  int unread = 0;
  sys(SYS_ioctl, descriptor, FIONREAD, &unread);
  return unread;
}

// Once for each descriptor, in the order in which they were made. Standard input counts only if it
// is polled.
std::vector<const probe::Resource*> channels() {
  std::vector<const probe::Resource*> found;
  std::ranges::copy_if(resources::all(), std::back_inserter(found), [](const probe::Resource* one) {
    return one != nullptr && one->is_channel() &&
           (one->id != make_id(Sort::inherited, 0) || !one->watches.empty());
  });
  std::ranges::sort(found, {}, &probe::Resource::id);
  return found;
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
        replace(number, made);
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

bool shares_nothing(bool but_loop) {
  const std::vector<const probe::Resource*> loop = channels();
  return unread_in(STDIN_FILENO) == 0 && threads::all().size() == 1 &&
         (but_loop ? loop.size() == 3 && loop[0]->type == ResourceType::poller &&
                         unread_in(loop[1]->descriptor) + unread_in(loop[2]->descriptor) == 0
                   : loop.empty());
}

void make_loop_again() {
  const std::vector<const probe::Resource*> loop = channels();
  int made[3] = {static_cast<int>(sys(SYS_epoll_create1, 0))};
  sys(SYS_socketpair, AF_UNIX, SOCK_STREAM, 0, made + 1);
  for (std::size_t index = 0; index < loop.size(); ++index) {
    const probe::Resource& resource = *loop[index];
    sys(SYS_fcntl, made[index], F_SETFL, sys(SYS_fcntl, resource.descriptor, F_GETFL));
    replace(resource.descriptor, made[index]);
    sys(SYS_close, made[index]);
    for (std::size_t place = 0; place < resource.watches.size(); ++place) {
      const Watch& watch = resource.watches[place];
      epoll_event event = kernel_event(resource, place, watch.events);
      if (watch.poller != 0) {
        sys(SYS_epoll_ctl, loop[0]->descriptor, EPOLL_CTL_ADD, watch.descriptor, &event);
      }
    }
  }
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
