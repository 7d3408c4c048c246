// Calls that look at or change a path without opening it.
#include "recorder/probe/paths.hpp"

#include <fcntl.h>
#include <sys/statfs.h>

#include <climits>

#include "recorder/probe/journal.hpp"
#include "recorder/probe/syscalls/families.hpp"

namespace halfdone::probe {
namespace {

constexpr int kNone = -1;

// Where a call has its arguments. A call "at" a directory has that just before the path.
struct Shape {
  long number;
  int path;
  bool at;
  Intent intent;
  bool follows;
  int flags = kNone;  // may hold AT_SYMLINK_NOFOLLOW
  int answer = kNone;
  std::size_t answer_size = 0;  // 0: the next argument has the room, and the result the size
};

using enum Intent;
constexpr Shape kShapes[] = {
    {SYS_stat, 0, false, read, true, kNone, 1, sizeof(struct stat)},
    {SYS_lstat, 0, false, read, false, kNone, 1, sizeof(struct stat)},
    {SYS_newfstatat, 1, true, read, true, 3, 2, sizeof(struct stat)},
    {SYS_statx, 1, true, read, true, 2, 4, sizeof(struct statx)},
    {SYS_statfs, 0, false, read, true, kNone, 1, sizeof(struct statfs)},
    {SYS_access, 0, false, read, true},
    {SYS_faccessat, 1, true, read, true},
    {SYS_faccessat2, 1, true, read, true, 3},
    {SYS_readlink, 0, false, read, false, kNone, 1},
    {SYS_readlinkat, 1, true, read, false, kNone, 2},
    {SYS_getxattr, 0, false, read, true, kNone, 2},
    {SYS_lgetxattr, 0, false, read, false, kNone, 2},
    {SYS_listxattr, 0, false, read, true, kNone, 1},
    {SYS_llistxattr, 0, false, read, false, kNone, 1},
    {SYS_mkdir, 0, false, create, false},
    {SYS_mkdirat, 1, true, create, false},
    {SYS_mknod, 0, false, create, false},
    {SYS_mknodat, 1, true, create, false},
    {SYS_symlink, 1, false, create, false},
    {SYS_symlinkat, 2, true, create, false},
    {SYS_truncate, 0, false, modify, true},
    {SYS_chmod, 0, false, attributes, true},
    {SYS_fchmodat, 1, true, attributes, true},
    {kFchmodat2, 1, true, attributes, true, 3},
    {SYS_chown, 0, false, attributes, true},
    {SYS_lchown, 0, false, attributes, false},
    {SYS_fchownat, 1, true, attributes, true, 4},
    {SYS_utime, 0, false, attributes, true},
    {SYS_utimes, 0, false, attributes, true},
    {SYS_futimesat, 1, true, attributes, true},
    {SYS_utimensat, 1, true, attributes, true, 3},
    {SYS_setxattr, 0, false, attributes, true},
    {SYS_lsetxattr, 0, false, attributes, false},
    {SYS_removexattr, 0, false, attributes, true},
    {SYS_lremovexattr, 0, false, attributes, false},
};

std::string path_argument(const Syscall& call, int index, bool at) {
  const char* given = call.pointer<char>(index);
  return given == nullptr || *given == '\0'
             ? std::string()
             : absolute_path(at ? call.integer(index - 1) : AT_FDCWD, given);
}

long run_located(Syscall call, int index, const std::string& path, Intent intent, bool follows) {
  if (view_of(path) == nullptr) {
    return call.run();
  }
  const Location location = locate(path, intent, follows);
  call.args[index] = to_register(location.path.c_str());
  return location.error != 0 ? location.error : call.run();
}

// A replay makes the change in its scratch copy, and takes the result from the log.
long note_change(long number, const std::string& path, long local,
                 const std::string& old_path = {}) {
  if (is_code(path)) {
    return local;
  }
  const long result =
      backend->recall({.call = number, .key = path_key(path)}, [&] { return local; });
  if (!failed(result)) {
    journal::write({.kind = EventKind::fileChange,
                    .call = static_cast<std::uint16_t>(number),
                    .data = old_path.empty() ? path : path + '\0' + old_path});
  }
  return result;
}

// A descriptor that was opened for reading leads to the user's file, not to a copy.
long change_attributes(const Syscall& call, Syscall by_path, int index) {
  const Resource* file = resources::find(call.integer(0));
  if (file == nullptr) {
    return -EBADF;
  }
  const std::string link = "/proc/self/fd/" + std::to_string(call.integer(0));
  const bool direct = file_view == nullptr || file->path.empty() || file->anonymous;
  return note_change(call.number, file->path,
                     direct ? call.run() : run_located(by_path, index, link, attributes, true));
}

long on_descriptor_attributes(const Syscall& call) {
  Syscall by_path = call;
  by_path.number = call.number == SYS_fchmod      ? SYS_chmod
                   : call.number == SYS_fchown    ? SYS_chown
                   : call.number == SYS_fsetxattr ? SYS_setxattr
                                                  : SYS_removexattr;
  return change_attributes(call, by_path, 0);
}

long on_path(const Syscall& call) {
  const Shape& shape = *std::ranges::find(kShapes, call.number, &Shape::number);
  const std::string path = path_argument(call, shape.path, shape.at);
  const std::span<char> fixed =
      shape.answer_size > 0 ? output(call, shape.answer, shape.answer_size) : std::span<char>();
  if (path.empty()) {
    Resource* resource = shape.at ? resources::find(call.integer(shape.path - 1)) : nullptr;
    if (resource != nullptr && shape.intent == attributes) {
      return change_attributes(call, call, shape.path);
    }
    return resource != nullptr && !fixed.empty() ? control(call, *resource, 0, fixed) : call.run();
  }
  const bool follows = shape.follows && (shape.flags == kNone ||
                                         (call.args[shape.flags] & AT_SYMLINK_NOFOLLOW) == 0);
  const auto locally = [&] { return run_located(call, shape.path, path, shape.intent, follows); };
  if (shape.intent != read) {
    return note_change(call.number, path, locally());
  }
  if (on_path_lookup != nullptr) {
    on_path_lookup();
  }
  if (is_code(path)) {
    return locally();
  }
  count_idle_call();
  iovec variable{};
  if (shape.answer != kNone && shape.answer_size == 0) {
    variable = {call.pointer<void>(shape.answer), call.size(shape.answer + 1)};
  }
  return backend->recall({.call = call.number,
                          .key = mix(path_key(path), follows ? 1 : 0),
                          .buffers = {&variable, 1},
                          .outputs = fixed,
                          .about = path},
                         locally);
}

long on_remove(const Syscall& call) {
  const bool at = call.number == SYS_unlinkat;
  const std::string path = path_argument(call, at ? 1 : 0, at);
  if (path.empty()) {
    return call.run();
  }
  const bool directory = call.number == SYS_rmdir || (at && (call.args[2] & AT_REMOVEDIR) != 0);
  for (Resource* file : resources::all()) {
    if (file != nullptr && file->content == Content::local && file->path == path) {
      file->anonymous = true;
    }
  }
  FileView* view = view_of(path);
  return note_change(call.number, path,
                     view != nullptr ? view->remove(path, directory) : call.run());
}

long on_two_paths(const Syscall& call) {
  const bool at = call.number != SYS_rename && call.number != SYS_link;
  const std::string from = path_argument(call, at ? 1 : 0, at);
  const std::string to = path_argument(call, at ? 3 : 1, at);
  FileView* view = view_of(to);
  const bool renames = call.number != SYS_link && call.number != SYS_linkat;
  if (view == nullptr || to.empty()) {
    return note_change(call.number, to, call.run(), renames ? from : "");
  }
  if (renames) {
    return note_change(call.number, to,
                       view->rename(from, to, call.number == SYS_renameat2 ? call.args[4] : 0),
                       from);
  }
  Syscall located = call;
  const Location source =
      from.empty() ? Location{}
                   : locate(from, attributes, at && (call.args[4] & AT_SYMLINK_FOLLOW) != 0);
  located.args[at ? 1 : 0] = to_register(source.path.c_str());
  return note_change(
      call.number, to,
      source.error != 0 ? source.error : run_located(located, at ? 3 : 1, to, create, false));
}

long on_change_directory(const Syscall& call) {
  const std::string path = call.number == SYS_fchdir ? absolute_path(call.integer(0), ".")
                                                     : path_argument(call, 0, false);
  const long local = call.number == SYS_fchdir || path.empty()
                         ? call.run()
                         : run_located(call, 0, path, read, true);
  const long result = note_change(call.number, path, local);
  if (!failed(result)) {
    std::string real(PATH_MAX, '\0');
    real.resize(std::max(sys(SYS_getcwd, real.data(), real.size()) - 1, 0L));
    set_working_directory(failed(local)          ? path
                          : file_view != nullptr ? std::string(file_view->visible_path(real))
                                                 : real);
  }
  return result;
}

long on_get_directory(const Syscall& call) {
  const std::string& path = working_directory();
  if (file_view == nullptr) {
    return call.run();
  }
  if (path.size() >= call.size(1)) {
    return -ERANGE;
  }
  std::memcpy(call.pointer<char>(0), path.c_str(), path.size() + 1);
  return std::ssize(path) + 1;
}

}  // namespace

void add_path_calls(HandlerTable& table) {
  for (const Shape& shape : kShapes) {
    table.set({shape.number}, on_path);
  }
  table.set({SYS_fchmod, SYS_fchown, SYS_fsetxattr, SYS_fremovexattr}, on_descriptor_attributes);
  table.set({SYS_unlink, SYS_unlinkat, SYS_rmdir}, on_remove);
  table.set({SYS_rename, SYS_renameat, SYS_renameat2, SYS_link, SYS_linkat}, on_two_paths);
  table.set({SYS_chdir, SYS_fchdir}, on_change_directory);
  table.set({SYS_getcwd}, on_get_directory);
}

}  // namespace halfdone::probe
