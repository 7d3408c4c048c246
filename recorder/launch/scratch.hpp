#pragma once

#include <filesystem>

namespace halfdone {

// A private folder that is removed with all that it holds.
class Scratch {
 public:
  explicit Scratch(const std::filesystem::path& within = std::filesystem::temp_directory_path());
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace halfdone
