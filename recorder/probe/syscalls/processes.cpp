// Starting and ending threads and processes.
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recorder/probe/clock.hpp"
#include "recorder/probe/identity.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/paths.hpp"
#include "recorder/probe/session.hpp"
#include "recorder/probe/signals.hpp"
#include "recorder/probe/start_up.hpp"
#include "recorder/probe/syscalls/families.hpp"
#include "recorder/probe/watcher.hpp"

namespace halfdone::probe {
namespace {

constexpr Nanoseconds kSpinCheckPeriod = 250 * kMillisecond;

long start_thread(const Syscall& call) {
  const long flags = call.args[0];
  Thread& thread = threads::create(
      call.pointer<void>(1), (flags & CLONE_SETTLS) != 0 ? call.size(4) : threads::current().tls);
  const int id = threads::visible_id(thread);
  if ((flags & CLONE_PARENT_SETTID) != 0) {
    *call.pointer<int>(2) = id;
  }
  if ((flags & CLONE_CHILD_SETTID) != 0) {
    *call.pointer<int>(3) = id;
  }
  if ((flags & CLONE_CHILD_CLEARTID) != 0) {
    thread.clear_on_exit = call.pointer<std::uint32_t>(3);
  }
  if (threads::all().size() == 2) {
    signals::tick_every(kSpinCheckPeriod);
  }
  return id;
}

// A child may write to a file that so far only this process wrote, so reads become inputs.
void share_own_files() {
  for (Resource* file : resources::all()) {
    if (file != nullptr && !file->is_code() && file->content == Content::local) {
      file->content = file->anonymous ? Content::logged : Content::hashed;
    }
  }
}

// posix_spawn's child reports a failure through memory that it shares with its parent. Here it
// shares none, so the error comes through a pipe.
class SpawnReport {
 public:
  SpawnReport() {
    if (threads::current().spawn_error != nullptr && !backend->replaying()) {
      sys(SYS_pipe2, ends_, O_CLOEXEC);
    }
  }

  void in_child() const {
    if (ends_[1] >= 0) {
      spawn_report =
          static_cast<int>(sys(SYS_fcntl, ends_[1], F_DUPFD_CLOEXEC, session::descriptor() / 2));
      sys(SYS_close, ends_[0]);
      sys(SYS_close, ends_[1]);
    }
  }

  void in_parent() const {
    int* error = threads::current().spawn_error;
    if (error != nullptr) {
      backend->recall({.call = SYS_vfork, .outputs = bytes_of(*error)}, [&] {
        sys(SYS_close, ends_[1]);
        sys(SYS_read, ends_[0], error, sizeof *error);
        return sys(SYS_close, ends_[0]);
      });
    }
  }

 private:
  int ends_[2] = {-1, -1};
};

// A vfork is done as a fork, since the child needs a probe of its own.
long start_process(const Syscall& call) {
  const long flags = call.args[0];
  if ((flags & (CLONE_VM | CLONE_VFORK)) == CLONE_VM) {
    journal::notice(NoticeKind::unfollowed,
                    "the program asked for a process that shares its memory, and was refused");
    return -ENOSYS;
  }
  const SpawnReport report;
  session::count_fork();
  share_own_files();
  const long child =
      backend->perform({.kind = EventKind::spawn,
                        .syscall = Syscall::of(SYS_clone, flags & ~(CLONE_VM | CLONE_VFORK), 0,
                                               call.args[2], call.args[3], call.args[4])});
  if (child != 0) {
    report.in_parent();
    if ((flags & CLONE_VFORK) == 0 && has_shared_memory()) {
      journal::notice(NoticeKind::unfollowed,
                      "the program shares memory with a child process, and what the child writes "
                      "there is not recorded");
    }
    return child;
  }
  report.in_child();
  start_up::runtime = nullptr;
  threads::keep_only_current();
  signals::enter_forked_child();
  forget_pid();
  if (call.args[1] != 0) {
    threads::current().trap->uc_mcontext.gregs[REG_RSP] = call.args[1];
  }
  return 0;
}

long on_clone(const Syscall& call) {
  return (call.args[0] & CLONE_THREAD) != 0 ? start_thread(call) : start_process(call);
}

long on_fork(const Syscall& call) {
  return start_process(
      Syscall::of(SYS_clone, SIGCHLD | (call.number == SYS_vfork ? CLONE_VFORK : 0)));
}

// libc then falls back to a call that the probe handles.
long on_newer_call(const Syscall& /*call*/) { return -ENOSYS; }

// Both describe a kernel thread, and the first thread's registration stands for all.
long on_thread_registration(const Syscall& /*call*/) { return 0; }

long on_exit_process(const Syscall& call) {
  if (spawn_report >= 0) {
    const int error = static_cast<int>(-last_error);
    sys(SYS_write, spawn_report, &error, sizeof error);
  }
  if (watcher != nullptr) {
    watcher->before_exit(call.integer(0));
  }
  backend->perform({.kind = EventKind::exit,
                    .syscall = Syscall::of(SYS_exit_group),
                    .detail = call.args[0] & 0xff});
  return sys(SYS_exit_group, call.args[0]);
}

long on_exit_thread(const Syscall& call) {
  if (threads::all().size() == 1) {
    return on_exit_process(call);
  }
  threads::end_current();
  signals::apply_masks();
  backend->leave_thread();
  __builtin_unreachable();
}

long on_exec(const Syscall& call) {
  const std::size_t first = call.number == SYS_execveat ? 1 : 0;
  const char* given = call.pointer<const char>(first);
  if (given == nullptr) {
    return -EFAULT;
  }
  const std::string path = absolute_path(first == 1 ? call.integer(0) : AT_FDCWD, given);
  const Location location = locate(path, Intent::read, true);
  Syscall real = location.path == path
                     ? call
                     : Syscall::of(SYS_execve, location.path.c_str(), call.args[first + 1]);
  Call described{.kind = EventKind::exec,
                 .syscall = Syscall::of(SYS_execve),
                 .request = path,
                 .refusal = location.error != 0 ? location.error
                                                : sys(SYS_access, location.path.c_str(), X_OK)};
  if (const long result = backend->perform(described); failed(result)) {
    return result;
  }
  if (!backend->replaying()) {
    const auto entries = session::environment_for_exec(call.pointer<const char* const>(first + 2));
    std::vector<const char*> environment;
    environment.reserve(entries.size() + 1);
    for (const std::string& entry : entries) {
      environment.push_back(entry.c_str());
    }
    environment.push_back(nullptr);
    real.args[real.number == SYS_execveat ? 3 : 2] = to_register(environment.data());
    signals::prepare_exec();
    described.refusal = real.run();
    signals::apply_masks();
  }
  return backend->perform(described);
}

long on_wait(const Syscall& call) {
  struct {
    Reaped reaped;
    rusage usage;
    siginfo_t info;
  } answer{};
  const bool by_id = call.number == SYS_waitid;
  const long options = call.args[by_id ? 3 : 2];
  const long result = backend->perform(
      {.kind = EventKind::reap,
       .syscall = by_id ? Syscall::of(call.number, call.args[0], call.args[1], &answer.info,
                                      options, &answer.usage)
                        : Syscall::of(call.number, call.args[0], &answer.reaped.status, options,
                                      &answer.usage),
       .detail = (options & WNOHANG) != 0 ? 0 : -1,
       .outputs = bytes_of(answer)});
  if (failed(result)) {
    return result;
  }
  if (by_id && call.args[2] != 0) {
    *call.pointer<siginfo_t>(2) = answer.info;
  } else if (!by_id && call.args[1] != 0 && result > 0) {
    *call.pointer<int>(1) = answer.reaped.status;
  }
  if (auto* usage = call.pointer<rusage>(by_id ? 4 : 3)) {
    *usage = answer.usage;
  }
  return result;
}

long on_prctl(const Syscall& call) {
  return call.integer(0) == PR_SET_SYSCALL_USER_DISPATCH ? -EBUSY : call.run();
}

}  // namespace

void add_process_calls(HandlerTable& table) {
  table.set({SYS_clone}, on_clone);
  table.set({SYS_fork, SYS_vfork}, on_fork);
  table.set({SYS_clone3, SYS_openat2}, on_newer_call);
  table.set({SYS_rseq, SYS_set_robust_list}, on_thread_registration);
  table.set({SYS_exit}, on_exit_thread);
  table.set({SYS_exit_group}, on_exit_process);
  table.set({SYS_execve, SYS_execveat}, on_exec);
  table.set({SYS_wait4, SYS_waitid}, on_wait);
  table.set({SYS_prctl}, on_prctl);
}

}  // namespace halfdone::probe
