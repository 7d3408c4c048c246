// How a live run that has started up becomes the parent of the runs that follow.
#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <map>
#include <memory>

#include "recorder/probe/dispatch.hpp"
#include "recorder/probe/session.hpp"
#include "recorder/probe/signals.hpp"
#include "recorder/probe/syscalls/families.hpp"
#include "replayer/world/live_backend.hpp"

namespace halfdone::world {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

std::string link_to(int descriptor) { return "/proc/self/fd/" + std::to_string(descriptor); }

// halfdone puts the scratch folder back after each run, which makes new files of those in it.
bool is_in_scratch(const std::string& link, std::string_view scratch) {
  std::string path(PATH_MAX, '\0');
  sys(SYS_readlink, link.c_str(), path.data(), path.size());
  return path.starts_with(scratch);
}

bool can_be_forked(std::string_view scratch) {
  int unread = 0;
  sys(SYS_ioctl, 0, FIONREAD, &unread);
  const std::vector<probe::Resource*>& all = resources::all();
  return unread == 0 && threads::all().size() == 1 &&
         sys(SYS_getppid) == session::control().supervisor && !has_shared_memory() &&
         !is_in_scratch("/proc/self/cwd", scratch) &&
         std::ranges::none_of(all, [&](const probe::Resource* one) {
           return one != nullptr &&
                  (one->is_channel()
                       ? one->id != make_id(Sort::inherited, 0)
                       : !one->anonymous && is_in_scratch(link_to(one->descriptor), scratch));
         });
}

// With a position of its own, and if it has no name with content of its own too.
long open_again(const probe::Resource& file) {
  const int old = file.descriptor;
  const long flags = sys(SYS_fcntl, old, F_GETFL);
  const long made = file.anonymous ? sys(SYS_memfd_create, "halfdone", 0)
                                   : sys(SYS_open, link_to(old).c_str(), flags & ~O_NOFOLLOW);
  for (off_t copied = 0; file.anonymous && sys(SYS_sendfile, made, old, &copied, INT_MAX) > 0;) {
  }
  sys(SYS_fcntl, made, F_SETFL, flags);
  sys(SYS_lseek, made, sys(SYS_lseek, old, 0, SEEK_CUR), SEEK_SET);
  return made;
}

void unshare_files() {
  std::map<const probe::Resource*, std::vector<int>> descriptors;
  for (std::size_t number = 0; number < resources::all().size(); ++number) {
    const probe::Resource* file = resources::all()[number];
    if (file != nullptr && file->type == ResourceType::file) {
      descriptors[file].push_back(static_cast<int>(number));
    }
  }
  for (const auto& [file, numbers] : descriptors) {
    const long made = open_again(*file);
    for (const int number : numbers) {
      sys(SYS_dup3, made, number, sys(SYS_fcntl, number, F_GETFD) == FD_CLOEXEC ? O_CLOEXEC : 0);
    }
    sys(SYS_close, made);
  }
}

void announce(Brief& brief, Forking stage) {
  brief.forking = stage;
  sys(SYS_futex, &brief.forking, FUTEX_WAKE, INT_MAX);
}

}  // namespace

bool LiveBackend::serve_forks() {
  Brief& told = brief();
  if (!is_target() || told.forking != Forking::wanted || !can_be_forked(told.scratch)) {
    return false;
  }
  announce(told, Forking::ready);
  for (;;) {
    Forking stage = Forking::asked;
    if (!told.forking.compare_exchange_strong(stage, Forking::begun)) {
      sys(SYS_futex, &told.forking, FUTEX_WAIT, stage, nullptr);
    } else if (const long child = sys(SYS_clone, CLONE_PARENT | SIGCHLD, 0); child == 0) {
      break;
    } else if (failed(child)) {
      sys(SYS_exit_group, kFailedStatus);
    }
  }
  sys(SYS_setsid);
  sys(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  arm_trap();
  signals::enter_forked_child();
  unshare_files();
  session::begin_again();
  // The trigger is a new one.
  std::destroy_at(&injector_);
  std::construct_at(&injector_, told.trigger, clock_);
  std::destroy_at(&parker_);
  std::construct_at(&parker_, told.trigger);
  told.forked_pid = static_cast<int>(sys(SYS_getpid));
  announce(told, Forking::done);
  return true;
}

}  // namespace halfdone::world
