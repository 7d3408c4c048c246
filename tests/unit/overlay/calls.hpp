#pragma once

#include <sys/types.h>

#include <string>

#include "recorder/probe/file_view.hpp"

namespace halfdone::world {

// A program's file calls, made through a view as the probe makes them, or directly if there is
// none. Each gives "ok", what it read, or the name of the errno.
class Calls {
 public:
  explicit Calls(probe::FileView* view = nullptr) : view_(view) {}

  std::string write(const std::string& path, int flags, const std::string& text);
  std::string truncate(const std::string& path, off_t size);
  std::string mkdir(const std::string& path);
  std::string rmdir(const std::string& path);
  std::string unlink(const std::string& path);
  std::string rename(const std::string& from, const std::string& to, unsigned flags = 0);
  std::string symlink(const std::string& target, const std::string& path);
  std::string link(const std::string& from, const std::string& to);
  std::string chmod(const std::string& path, mode_t mode);
  std::string read(const std::string& path);
  std::string read_link(const std::string& path);
  std::string mode(const std::string& path, bool follow_link);
  // Sorted, with "/" after a folder and "@" after a link.
  std::string list(const std::string& path);

 private:
  template <typename Call>
  std::string at(const std::string& path, probe::Intent intent, bool follow_link, Call call);

  probe::FileView* view_;
};

}  // namespace halfdone::world
