// Opening files, and listing directories.
#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "recorder/probe/clock.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/paths.hpp"
#include "recorder/probe/syscalls/families.hpp"

namespace halfdone::probe {
namespace {

bool is_unnamed(long flags) { return (flags & O_TMPFILE) == O_TMPFILE; }
bool is_exclusive(long flags) { return (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL); }

Intent intent_of(long flags) {
  if (is_unnamed(flags)) {
    return Intent::unnamed;
  }
  if (is_exclusive(flags)) {
    return Intent::create;
  }
  if ((flags & O_CREAT) != 0) {
    return (flags & O_TRUNC) != 0 ? Intent::replace : Intent::write;
  }
  return (flags & (O_ACCMODE | O_TRUNC)) != 0 ? Intent::modify : Intent::read;
}

struct Opening {
  int directory;
  const char* given;
  std::string path;
  long flags;
  long mode;

  [[nodiscard]] long run(long with_flags) const {
    if (file_view == nullptr) {
      return sys(SYS_openat, directory, given, with_flags, mode);
    }
    const Location location = locate(path, intent_of(with_flags),
                                     (with_flags & O_NOFOLLOW) == 0 && !is_exclusive(with_flags));
    return location.error != 0 ? location.error
                               : sys(SYS_open, location.path.c_str(), with_flags, mode);
  }

  // The log says that it opened. The scratch copy need only take writes, mappings and reads of
  // private files, and must not show what the recorded run itself appended.
  [[nodiscard]] int reenact(int recorded, const Description& description) const {
    const bool close_on_exec = (flags & O_CLOEXEC) != 0;
    const long local = description.type == ResourceType::file
                           ? run((is_unnamed(flags) ? flags : flags & ~O_EXCL) | O_NONBLOCK)
                           : -ENXIO;
    if (failed(local)) {
      return resources::stand_in(recorded, close_on_exec);
    }
    if ((flags & O_ACCMODE) != O_RDONLY) {
      sys(SYS_ftruncate, local, description.size);
    }
    return resources::renumber(static_cast<int>(local), recorded, close_on_exec);
  }
};

// /dev/stdout and its like open what the process already has.
int standard_stream(std::string_view path) {
  return path == "/dev/stdout" ? 1 : path == "/dev/stderr" ? 2 : -1;
}

long open_path(int directory, const char* given, long flags, long mode) {
  if (given == nullptr || *given == '\0') {
    return given == nullptr ? -EFAULT : -ENOENT;
  }
  const Opening opening{directory, given, absolute_path(directory, given), flags, mode};
  if (const int stream = standard_stream(opening.path); stream >= 0) {
    return dispatch(
        Syscall::of(SYS_fcntl, stream, (flags & O_CLOEXEC) != 0 ? F_DUPFD_CLOEXEC : F_DUPFD));
  }
  if (is_code(opening.path)) {
    const long descriptor = opening.run(flags);
    if (!failed(descriptor) && !opening.path.starts_with("/dev/fd/")) {
      resources::add_code(static_cast<int>(descriptor), opening.path);
    }
    return descriptor;
  }
  Description description{};
  bool opened_here = false;
  const Input input{.call = SYS_openat,
                    .key = path_key(opening.path),
                    .outputs = bytes_of(description),
                    .about = opening.path};
  const long result = backend->recall(input, [&] {
    opened_here = true;
    const long descriptor = opening.run(flags);
    if (!failed(descriptor)) {
      resources::describe(static_cast<int>(descriptor), description);
    }
    return descriptor;
  });
  if (failed(result)) {
    return result;
  }
  const int descriptor = opened_here ? static_cast<int>(result)
                                     : opening.reenact(static_cast<int>(result), description);
  if (description.content == Content::hashed && (is_unnamed(flags) || is_exclusive(flags))) {
    description.content = Content::local;
  }
  const ResourceId file = resources::add_file(descriptor, description, opening.path).id;
  journal::write({.kind = EventKind::fileOpen, .subject = file, .detail = flags});
  return descriptor;
}

long on_open(const Syscall& call) {
  return open_path(AT_FDCWD, call.pointer<char>(0), call.integer(1), call.args[2]);
}

long on_open_at(const Syscall& call) {
  return open_path(call.integer(0), call.pointer<char>(1), call.integer(2), call.args[3]);
}

long on_create(const Syscall& call) {
  return open_path(AT_FDCWD, call.pointer<char>(0), O_CREAT | O_WRONLY | O_TRUNC, call.args[1]);
}

long on_memory_file(const Syscall& call) {
  const long descriptor = call.run();
  if (!failed(descriptor)) {
    resources::add_file(static_cast<int>(descriptor), {ResourceType::file, Content::local, true, 0},
                        {});
  }
  return descriptor;
}

long list_locally(const Syscall& call, Resource& directory) {
  if (file_view != nullptr && !directory.listing &&
      sys(SYS_lseek, call.args[0], 0, SEEK_CUR) == 0) {
    directory.listing = file_view->list(directory.path);
  }
  if (!directory.listing) {
    return call.run();
  }
  const std::string_view rest = std::string_view(*directory.listing)
                                    .substr(std::min(directory.listed, directory.listing->size()));
  std::size_t size = 0;
  while (size < rest.size()) {
    const std::size_t next = size + reinterpret_cast<const dirent64*>(&rest[size])->d_reclen;
    if (next > static_cast<unsigned>(call.args[2])) {
      break;
    }
    size = next;
  }
  directory.listed += rest.copy(call.pointer<char>(1), size);
  return size == 0 && !rest.empty() ? -EINVAL : static_cast<long>(size);
}

long on_list(const Syscall& call) {
  Resource* directory = resources::find(call.integer(0));
  if (directory == nullptr || directory->is_code()) {
    return directory == nullptr ? -EBADF : list_locally(call, *directory);
  }
  const iovec buffer{call.pointer<void>(1), static_cast<unsigned>(call.args[2])};
  return backend->recall({.call = call.number, .key = directory->key, .buffers = {&buffer, 1}},
                         [&] { return list_locally(call, *directory); });
}

}  // namespace

void add_open_calls(HandlerTable& table) {
  table.set({SYS_open}, on_open);
  table.set({SYS_openat}, on_open_at);
  table.set({SYS_creat}, on_create);
  table.set({SYS_memfd_create}, on_memory_file);
  table.set({SYS_getdents64}, on_list);
}

}  // namespace halfdone::probe
