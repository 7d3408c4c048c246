#include "tests/unit/overlay/calls.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <set>
#include <sstream>

namespace halfdone::world {
namespace {

using probe::Intent;

std::string of_view(long result) {
  return result < 0 ? strerrorname_np(static_cast<int>(-result)) : "ok";
}

std::string of_libc(long result) { return of_view(result < 0 ? -errno : 0); }

Intent intent_of(int flags) {
  if ((flags & O_CREAT) == 0) {
    return Intent::modify;
  }
  if ((flags & O_EXCL) != 0) {
    return Intent::create;
  }
  return (flags & O_TRUNC) != 0 ? Intent::replace : Intent::write;
}

template <typename Use>
std::string with_file(const char* path, int flags, Use use) {
  const int file = ::open(path, flags, 0644);
  if (file < 0) {
    return of_libc(file);
  }
  std::string result = use(file);
  ::close(file);
  return result;
}

template <typename Fill>
std::string filled_by(Fill fill) {
  std::string buffer(1 << 14, '\0');
  const long size = fill(buffer.data(), buffer.size());
  return size < 0 ? of_libc(size) : buffer.substr(0, size);
}

std::string names_in(const std::string& records) {
  std::multiset<std::string> names;
  for (std::size_t offset = 0; offset < records.size();) {
    const auto* record = reinterpret_cast<const dirent64*>(&records[offset]);
    const char* suffix = record->d_type == DT_LNK ? "@" : "";
    names.insert(std::string(record->d_name) + (record->d_type == DT_DIR ? "/" : suffix));
    offset += record->d_reclen;
  }
  std::string text;
  for (const std::string& name : names) {
    text += (text.empty() ? "" : " ") + name;
  }
  return text;
}

}  // namespace

template <typename Call>
std::string Calls::at(const std::string& path, Intent intent, bool follow_link, Call call) {
  const auto location =
      view_ != nullptr ? view_->locate(path, intent, follow_link) : probe::Location{path};
  return location.error != 0 ? of_view(location.error) : call(location.path.c_str());
}

std::string Calls::write(const std::string& path, int flags, const std::string& text) {
  return at(path, intent_of(flags), (flags & O_NOFOLLOW) == 0, [&](const char* located) {
    return with_file(located, O_WRONLY | flags,
                     [&](int file) { return of_libc(::write(file, text.data(), text.size())); });
  });
}

std::string Calls::truncate(const std::string& path, off_t size) {
  return at(path, Intent::modify, true,
            [&](const char* located) { return of_libc(::truncate(located, size)); });
}

std::string Calls::mkdir(const std::string& path) {
  return at(path, Intent::create, false,
            [](const char* located) { return of_libc(::mkdir(located, 0755)); });
}

std::string Calls::rmdir(const std::string& path) {
  return view_ != nullptr ? of_view(view_->remove(path, true)) : of_libc(::rmdir(path.c_str()));
}

std::string Calls::unlink(const std::string& path) {
  return view_ != nullptr ? of_view(view_->remove(path, false)) : of_libc(::unlink(path.c_str()));
}

std::string Calls::rename(const std::string& from, const std::string& to, unsigned flags) {
  return view_ != nullptr
             ? of_view(view_->rename(from, to, flags))
             : of_libc(::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), flags));
}

std::string Calls::symlink(const std::string& target, const std::string& path) {
  return at(path, Intent::create, false,
            [&](const char* located) { return of_libc(::symlink(target.c_str(), located)); });
}

std::string Calls::link(const std::string& from, const std::string& to) {
  return at(from, Intent::modify, false, [&](const char* source) {
    return at(to, Intent::create, false,
              [&](const char* target) { return of_libc(::link(source, target)); });
  });
}

std::string Calls::chmod(const std::string& path, mode_t mode) {
  return at(path, Intent::modify, true,
            [&](const char* located) { return of_libc(::chmod(located, mode)); });
}

std::string Calls::read(const std::string& path) {
  return at(path, Intent::read, true, [](const char* located) {
    return with_file(located, O_RDONLY, [](int file) {
      return filled_by([&](char* data, std::size_t size) { return ::read(file, data, size); });
    });
  });
}

std::string Calls::read_link(const std::string& path) {
  return at(path, Intent::read, false, [](const char* located) {
    return filled_by([&](char* data, std::size_t size) { return ::readlink(located, data, size); });
  });
}

std::string Calls::mode(const std::string& path, bool follow_link) {
  return at(path, Intent::read, follow_link, [&](const char* located) {
    struct stat status{};
    if (::fstatat(AT_FDCWD, located, &status, follow_link ? 0 : AT_SYMLINK_NOFOLLOW) != 0) {
      return of_libc(-1);
    }
    return (std::ostringstream() << std::oct << status.st_mode).str();
  });
}

std::string Calls::list(const std::string& path) {
  return at(path, Intent::read, true, [&](const char* located) {
    return with_file(located, O_RDONLY | O_DIRECTORY, [&](int file) {
      if (const auto merged = view_ != nullptr ? view_->list(path) : std::nullopt) {
        return names_in(*merged);
      }
      return names_in(
          filled_by([&](char* data, std::size_t size) { return ::getdents64(file, data, size); }));
    });
  });
}

}  // namespace halfdone::world
