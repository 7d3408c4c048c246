#include "replayer/world/overlay_disk.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <string_view>
#include <utility>

#include "recorder/probe/sys.hpp"

namespace halfdone::world::disk {
namespace {

using probe::sys;

// The fixed part of a linux_dirent64.
struct [[gnu::packed]] RecordHead {
  std::uint64_t inode;
  std::uint64_t next;
  std::uint16_t length;
  std::uint8_t type;
};
static_assert(sizeof(RecordHead) == offsetof(dirent64, d_name));

class OpenFile {
 public:
  OpenFile(const std::string& path, int flags)
      : result_(sys(SYS_open, path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW, 0600)) {}
  ~OpenFile() {
    if (result_ >= 0) {
      sys(SYS_close, result_);
    }
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  [[nodiscard]] long get() const { return result_; }

 private:
  long result_;
};

long copy_content(const std::string& from, const std::string& to) {
  const OpenFile source(from, O_RDONLY);
  if (source.get() < 0) {
    return source.get();
  }
  const OpenFile target(to, O_WRONLY | O_CREAT | O_EXCL);
  if (target.get() < 0) {
    return target.get();
  }
  if (sys(SYS_ioctl, target.get(), FICLONE, source.get()) == 0) {
    return 0;
  }
  constexpr long chunk = 1L << 30;
  while (sys(SYS_copy_file_range, source.get(), nullptr, target.get(), nullptr, chunk, 0) > 0) {
  }
  // copy_file_range refuses to cross file systems; this carries on from wherever it stopped.
  long sent = 0;
  do {
    sent = sys(SYS_sendfile, target.get(), source.get(), nullptr, chunk);
  } while (sent > 0 || sent == -EINTR);
  return sent;
}

long copy_link(const std::string& from, const std::string& to) {
  std::string target;
  const long error = read_link(from, target);
  return error != 0 ? error : sys(SYS_symlink, target.c_str(), to.c_str());
}

}  // namespace

long status_of(const std::string& path, Status& status) {
  return sys(SYS_lstat, path.c_str(), &status);
}

long check_access(const std::string& path, int wanted) {
  return sys(SYS_faccessat2, AT_FDCWD, path.c_str(), wanted, AT_EACCESS);
}

bool acts_as_owner(const Status& status) {
  const long user = sys(SYS_geteuid);
  return user == 0 || user == status.st_uid;
}

long read_link(const std::string& path, std::string& target) {
  target.resize(PATH_MAX);
  const long size = sys(SYS_readlink, path.c_str(), target.data(), target.size());
  target.resize(size < 0 ? 0 : size);
  return size < 0 ? size : 0;
}

long read_entries(const std::string& folder, std::vector<Entry>& entries) {
  const OpenFile file(folder, O_RDONLY | O_DIRECTORY);
  if (file.get() < 0) {
    return file.get();
  }
  std::string buffer(8192, '\0');
  for (;;) {
    const long size = sys(SYS_getdents64, file.get(), buffer.data(), buffer.size());
    if (size <= 0) {
      return size;
    }
    RecordHead head{};
    for (long offset = 0; offset < size; offset += head.length) {
      std::memcpy(&head, &buffer[offset], sizeof head);
      const std::string_view name = &buffer[offset + sizeof head];
      if (name != "." && name != "..") {
        entries.push_back({std::string(name), head.inode, head.type});
      }
    }
  }
}

void append_record(std::string& records, const Entry& entry) {
  const std::size_t length = (sizeof(RecordHead) + entry.name.size() + 1 + 7) / 8 * 8;
  const RecordHead head{entry.inode, records.size() + length, static_cast<std::uint16_t>(length),
                        entry.type};
  records.append(reinterpret_cast<const char*>(&head), sizeof head);
  records.append(entry.name);
  records.resize(head.next);
}

long copy(const std::string& from, const Status& status, const std::string& to, bool content) {
  long error = 0;
  if (S_ISLNK(status.st_mode)) {
    error = copy_link(from, to);
  } else if (S_ISREG(status.st_mode) && content && status.st_size > 0) {
    error = copy_content(from, to);
  } else {
    error = sys(SYS_mknod, to.c_str(), status.st_mode & S_IFMT, status.st_rdev);
  }
  return error != 0 ? error : copy_attributes(status, to);
}

long copy_attributes(const Status& status, const std::string& to) {
  // Only root can give a file away; for anyone else the copy stays their own.
  sys(SYS_lchown, to.c_str(), status.st_uid, status.st_gid);
  if (!S_ISLNK(status.st_mode)) {
    if (const long error = sys(SYS_chmod, to.c_str(), status.st_mode & ALLPERMS)) {
      return error;
    }
  }
  const std::array times{status.st_atim, status.st_mtim};
  return sys(SYS_utimensat, AT_FDCWD, to.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
}

Unlocked::Unlocked(std::string folder) : folder_(std::move(folder)) {
  Status status{};
  if (status_of(folder_, status) == 0 && S_ISDIR(status.st_mode) &&
      (status.st_mode & S_IRWXU) != S_IRWXU) {
    mode_ = status.st_mode & ALLPERMS;
    changed_ = sys(SYS_chmod, folder_.c_str(), mode_ | S_IRWXU) == 0;
  }
}

Unlocked::~Unlocked() {
  if (changed_) {
    sys(SYS_chmod, folder_.c_str(), mode_);
  }
}

}  // namespace halfdone::world::disk
