#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <vector>

// Plain file operations as raw system calls. Results are 0 or a negative errno.
namespace halfdone::world::disk {

using Status = struct stat;

struct Entry {
  std::string name;
  std::uint64_t inode = 0;
  std::uint8_t type = 0;
};

inline bool same_file(const Status& one, const Status& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

// Devices, FIFOs and sockets: what they carry is not in the file system.
inline bool is_special(const Status& status) {
  return !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode);
}

long status_of(const std::string& path, Status& status);
long check_access(const std::string& path, int wanted);
bool acts_as_owner(const Status& status);
long read_link(const std::string& path, std::string& target);

// Leaves out "." and "..".
long read_entries(const std::string& folder, std::vector<Entry>& entries);
void append_record(std::string& records, const Entry& entry);

// Copies anything but a directory. `to` must not exist.
long copy(const std::string& from, const Status& status, const std::string& to, bool content);
long copy_attributes(const Status& status, const std::string& to);

// Opens a scratch folder to its owner for a while: the program may have locked it, but that must
// not stop the overlay's own work in it.
class Unlocked {
 public:
  explicit Unlocked(std::string folder);
  ~Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  std::string folder_;
  mode_t mode_ = 0;
  bool changed_ = false;
};

}  // namespace halfdone::world::disk
