#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace halfdone::probe {

// What a call is about to do to a path.
enum class Intent : std::uint8_t {
  read,        // looks at it
  modify,      // changes the content of what is there
  attributes,  // changes its mode, owner or times, or links to it
  write,       // as modify, but creates it if it is missing (O_CREAT)
  replace,     // as write, but the old content is of no interest (O_CREAT | O_TRUNC)
  create,      // makes a new entry, and fails if there is one (mkdir, symlink, O_EXCL)
  unnamed,     // makes a file with no name in this directory (O_TMPFILE)
};

struct Location {
  std::string path;  // what to hand the kernel
  long error = 0;    // or the negative errno that the call must fail with
};

// The file system as the program sees it, where that differs from the real one. Paths going in
// are absolute, and may hold ".", ".." and symbolic links. Results are 0 or a negative errno.
class FileView {
 public:
  virtual ~FileView() = default;

  virtual Location locate(std::string_view path, Intent intent, bool follow_link) = 0;
  virtual long remove(std::string_view path, bool directory) = 0;
  virtual long rename(std::string_view from, std::string_view to, unsigned flags) = 0;

  // The directory's linux_dirent64 records, or nothing where the kernel's own listing is right.
  virtual std::optional<std::string> list(std::string_view directory) = 0;

  // The path that the program knows a located path by.
  virtual std::string_view visible_path(std::string_view located) = 0;
};

}  // namespace halfdone::probe
