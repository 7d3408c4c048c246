#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/reader.hpp"
#include "formats/writer.hpp"

namespace halfdone::test {

inline constexpr SealKey kKey{1, 2, 3};
inline constexpr SealKey kOtherKey{3, 2, 1};

// Lives in memory, so thousands of variants of a file cost no disk.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes = {});
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  [[nodiscard]] int fd() const { return fd_; }
  [[nodiscard]] std::filesystem::path path() const;
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::string bytes() const;

 private:
  int fd_;
};

// All that a recording holds, if its one process is process 1 of run 0.
struct Contents {
  std::vector<Run> runs;
  std::vector<Process> processes;
  Definitions definitions;
  EventList events;
  std::vector<SourceFile> sources;
  std::optional<Exploration> exploration;
  bool operator==(const Contents&) const = default;
};

Contents read_all(const Reader& reader);
Contents read_all(std::string_view bytes);

// The message of the FormatError met in reading all of a file, or empty.
std::string complaint(const std::filesystem::path& path);

// A small finished recording with every kind of chunk.
struct Sample {
  struct Stage {
    std::size_t size;
    Contents contents;
  };

  explicit Sample(const SealKey& key = kKey);

  std::string bytes;
  // After the file header, and after each chunk but the index.
  std::vector<Stage> stages;
};

EventList list_of(std::initializer_list<Event> events);

}  // namespace halfdone::test
