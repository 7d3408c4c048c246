#pragma once

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <string>

#include "replayer/world/overlay.hpp"
#include "tests/unit/overlay/calls.hpp"

namespace halfdone::world {

class TempFolder {
 public:
  explicit TempFolder(const std::string& parent = testing::TempDir())
      : path_(std::filesystem::canonical(parent) / "overlay-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) {
      throw std::system_error(errno, std::generic_category(), path_);
    }
  }
  ~TempFolder() {
    namespace fs = std::filesystem;
    for (const auto& entry : fs::recursive_directory_iterator(path_)) {
      if (fs::is_directory(entry.symlink_status())) {
        fs::permissions(entry, fs::perms::owner_all);
      }
    }
    fs::remove_all(path_);
  }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

// Root passes every permission check, so tests of those run as an ordinary user.
class Unprivileged {
 public:
  static constexpr uid_t nobody = 65534;

  Unprivileged() : user_(geteuid()) { EXPECT_EQ(seteuid(user_ == 0 ? nobody : user_), 0); }
  ~Unprivileged() { EXPECT_EQ(seteuid(user_), 0); }
  Unprivileged(const Unprivileged&) = delete;
  Unprivileged& operator=(const Unprivileged&) = delete;

 private:
  uid_t user_;
};

// What the processes of one run share.
struct Sandbox {
  using Word = std::atomic<std::uint64_t>;

  ~Sandbox() { munmap(touched.data(), touched.size_bytes()); }

  TempFolder scratch;
  std::span<Word> touched{
      static_cast<Word*>(mmap(nullptr, Overlay::touched_words * sizeof(Word),
                              PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)),
      Overlay::touched_words};
  Overlay overlay{scratch.path(), touched};
};

// The change time moves with any change to content, attributes or entries.
inline std::map<std::string, std::string> fingerprint(const std::string& folder) {
  std::map<std::string, std::string> files;
  const auto add = [&](const std::string& path) {
    struct stat status{};
    lstat(path.c_str(), &status);
    files[path] = testing::PrintToString(
        std::tuple(status.st_mode, status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec,
                   S_ISREG(status.st_mode) ? Calls().read(path) : ""));
  };
  add(folder);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    add(entry.path());
  }
  return files;
}

class OverlayTest : public testing::Test, protected Sandbox {
 protected:
  OverlayTest() {
    real.write(tree / "file", O_CREAT, "old");
    real.mkdir(tree / "folder");
    real.write(tree / "folder/inner", O_CREAT, "inner");
  }

  TempFolder tree;
  Calls real;
  Calls seen{&overlay};
};

}  // namespace halfdone::world
