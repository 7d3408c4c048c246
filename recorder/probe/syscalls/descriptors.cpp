// Making, copying, closing and controlling descriptors of any type.
#include <asm/ioctls.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/ioctl.h>
#include <sys/file.h>
#include <sys/statfs.h>

#include "recorder/probe/journal.hpp"
#include "recorder/probe/session.hpp"
#include "recorder/probe/syscalls/families.hpp"

namespace halfdone::probe {
namespace {

bool is_the_probes(int descriptor) {
  return descriptor >= 0 && (descriptor == session::descriptor() || descriptor == spawn_report);
}

long on_close(const Syscall& call) {
  if (is_the_probes(call.integer(0))) {
    return -EBADF;
  }
  resources::forget(call.integer(0));
  return call.run();
}

long on_close_range(const Syscall& call) {
  auto first = static_cast<unsigned>(call.args[0]);
  const auto last = static_cast<unsigned>(call.args[1]);
  if (first > last) {
    return -EINVAL;
  }
  if ((call.args[2] & CLOSE_RANGE_CLOEXEC) == 0) {
    resources::forget_range(first, last);
  }
  const auto [lower, higher] = std::minmax({session::descriptor(), spawn_report});
  for (const unsigned kept : {static_cast<unsigned>(lower), static_cast<unsigned>(higher)}) {
    if (kept != ~0U && kept >= first && kept <= last) {
      if (kept > first) {
        sys(SYS_close_range, first, kept - 1, call.args[2]);
      }
      first = kept + 1;
    }
  }
  return first <= last ? sys(SYS_close_range, first, last, call.args[2]) : 0;
}

long on_dup(const Syscall& call) {
  if (resources::find(call.integer(0)) == nullptr) {
    return -EBADF;
  }
  if ((call.number == SYS_dup2 || call.number == SYS_dup3) &&
      call.integer(1) == session::descriptor()) {
    session::move_descriptor();
  }
  const long copy = call.run();
  if (!failed(copy)) {
    resources::duplicate(call.integer(0), static_cast<int>(copy));
  }
  return copy;
}

long lock_file(const Syscall& call, Resource& file, bool blocking, std::span<char> outputs) {
  return blocking ? backend->perform({.syscall = call, .resource = &file, .detail = -1})
                  : control(call, file, call.integer(1), outputs);
}

long on_fcntl(const Syscall& call) {
  Resource* resource = resources::find(call.integer(0));
  if (resource == nullptr) {
    return -EBADF;
  }
  const int request = call.integer(1);
  switch (request) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
      return on_dup(call);
    case F_GETFD:
    case F_SETFD:
      return call.run();
    case F_GETLK:
    case F_OFD_GETLK:
      return lock_file(call, *resource, false, output(call, 2, sizeof(struct flock)));
    case F_SETLKW:
    case F_OFD_SETLKW:
      return lock_file(call, *resource, true, {});
    default:
      return control(call, *resource, request);
  }
}

long on_flock(const Syscall& call) {
  Resource* resource = resources::find(call.integer(0));
  if (resource == nullptr) {
    return -EBADF;
  }
  if ((call.args[1] & LOCK_NB) != 0) {
    return backend->perform({.syscall = call, .resource = resource});
  }
  return lock_file(call, *resource, true, {});
}

std::size_t ioctl_output_size(unsigned request) {
  constexpr std::size_t kTermios = 36;
  constexpr std::size_t kWindowSize = 8;
  constexpr std::size_t kInterfaceRequest = 40;
  constexpr unsigned kSocketGroup = 0x89;
  constexpr unsigned kInterfaceName = 0x8910;
  constexpr unsigned kInterfaceIndex = 0x8933;
  switch (request) {
    case TCGETS:
      return kTermios;
    case TIOCGWINSZ:
      return kWindowSize;
    case FIONREAD:
    case TIOCOUTQ:
    case TIOCGPGRP:
    case TIOCGSID:
      return sizeof(int);
    default:
      if (_IOC_TYPE(request) == kSocketGroup && request >= kInterfaceName &&
          request <= kInterfaceIndex && request != kInterfaceName + 2) {
        return kInterfaceRequest;
      }
      return (_IOC_DIR(request) & _IOC_READ) != 0 ? _IOC_SIZE(request) : 0;
  }
}

long on_ioctl(const Syscall& call) {
  Resource* resource = resources::find(call.integer(0));
  if (resource == nullptr) {
    return -EBADF;
  }
  const auto request = static_cast<unsigned>(call.args[1]);
  if (request == FIOCLEX || request == FIONCLEX) {
    return call.run();
  }
  return control(call, *resource, request, output(call, 2, ioctl_output_size(request)));
}

template <std::size_t kOutputSize>
long on_control(const Syscall& call) {
  Resource* resource = resources::find(call.integer(0));
  return resource != nullptr ? control(call, *resource, 0, output(call, 1, kOutputSize)) : -EBADF;
}

// Also done in a replay, for the sake of the scratch copy.
long on_reposition(const Syscall& call) {
  Resource* resource = resources::find(call.integer(0));
  if (resource == nullptr) {
    return -EBADF;
  }
  if (resource->type != ResourceType::file) {
    return control(call, *resource, 0);
  }
  if (call.number == SYS_lseek && resource->listing && call.integer(2) == SEEK_SET) {
    resource->listed = call.size(1);
    if (resource->listed == 0) {
      resource->listing.reset();
    }
  }
  const long local = call.run();
  if (resource->content == Content::local) {
    return local;
  }
  return backend->recall({.call = call.number, .key = resource->key}, [&] { return local; });
}

long on_pipe(const Syscall& call) {
  const long flags = call.number == SYS_pipe2 ? call.args[1] : 0;
  return open_channel_pair(call, 0, ResourceType::pipe, (flags & O_CLOEXEC) != 0);
}

long on_eventfd(const Syscall& call) {
  const long flags = call.number == SYS_eventfd2 ? call.args[1] : 0;
  return open_channel(call, ResourceType::counter, (flags & O_CLOEXEC) != 0);
}

long on_device(const Syscall& call) { return open_channel(call, ResourceType::device, true, true); }

long on_io_uring(const Syscall& /*call*/) {
  journal::notice(NoticeKind::remark,
                  "the program asked for io_uring, which halfdone cannot follow, and was told that "
                  "the kernel lacks it");
  return -ENOSYS;
}

}  // namespace

long open_channel(const Syscall& call, ResourceType type, bool close_on_exec, bool outside) {
  const long result = backend->perform({.kind = EventKind::open, .syscall = call});
  if (failed(result)) {
    return result;
  }
  int descriptor = static_cast<int>(result);
  resources::add_channel(descriptor, type, close_on_exec).outside = outside;
  return descriptor;
}

long open_channel_pair(Syscall call, std::size_t pair_argument, ResourceType type,
                       bool close_on_exec) {
  auto& pair = *call.pointer<int[2]>(pair_argument);
  const long result =
      backend->perform({.kind = EventKind::open, .syscall = call, .outputs = bytes_of(pair)});
  if (!failed(result)) {
    for (int& descriptor : pair) {
      resources::add_channel(descriptor, type, close_on_exec);
    }
  }
  return result;
}

long control(const Syscall& call, Resource& resource, std::int64_t request,
             std::span<char> outputs) {
  if (resource.is_code()) {
    return call.run();
  }
  if (!resource.is_channel()) {
    return query(call, mix(resource.key, request), outputs);
  }
  return backend->perform(
      {.syscall = call, .resource = &resource, .detail = request, .outputs = outputs});
}

void add_descriptor_calls(HandlerTable& table) {
  table.set({SYS_close}, on_close);
  table.set({SYS_close_range}, on_close_range);
  table.set({SYS_dup, SYS_dup2, SYS_dup3}, on_dup);
  table.set({SYS_fcntl}, on_fcntl);
  table.set({SYS_flock}, on_flock);
  table.set({SYS_ioctl}, on_ioctl);
  table.set({SYS_fstat}, on_control<sizeof(struct stat)>);
  table.set({SYS_fstatfs}, on_control<sizeof(struct statfs)>);
  table.set({SYS_fsync, SYS_fdatasync, SYS_shutdown, SYS_listen, SYS_inotify_add_watch,
             SYS_inotify_rm_watch, SYS_pidfd_send_signal},
            on_control<0>);
  table.set({SYS_lseek, SYS_ftruncate, SYS_fallocate}, on_reposition);
  table.set({SYS_pipe, SYS_pipe2}, on_pipe);
  table.set({SYS_eventfd, SYS_eventfd2}, on_eventfd);
  table.set({SYS_pidfd_open, SYS_inotify_init, SYS_inotify_init1}, on_device);
  table.set({SYS_io_uring_setup, SYS_io_setup}, on_io_uring);
}

}  // namespace halfdone::probe
