#pragma once

#include <kj/io.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace halfdone::storage {

// A regular file, whose failures are FormatErrors that name it. It is read and not mapped, since a
// mapped file that shrinks raises SIGBUS. Private to formats/.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  // As it was on opening: the file may still be growing.
  [[nodiscard]] std::uint64_t size() const { return size_; }

  void read(std::uint64_t offset, void* into, std::size_t count) const;

  template <class Record>
  [[nodiscard]] Record read(std::uint64_t offset) const {
    Record record{};
    read(offset, &record, sizeof record);
    return record;
  }

  [[noreturn]] void fail(std::string_view cause) const;

 private:
  [[noreturn]] void fail_with_errno() const;

  std::string path_;
  kj::AutoCloseFd fd_;
  std::uint64_t size_ = 0;
};

}  // namespace halfdone::storage
