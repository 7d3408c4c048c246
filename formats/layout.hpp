#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "formats/container.hpp"
#include "formats/model.hpp"

// The bytes around the messages, as docs/format.md describes them. Private to formats/.
namespace halfdone::layout {

using Bytes = std::span<const unsigned char>;
using Seal = std::array<unsigned char, 16>;

// The high byte and the line ends show up a transfer in text mode.
inline constexpr std::array<unsigned char, 8> kMagic{0x89, 'H', 'A', 'L', 'F', '\r', '\n', 0x1a};
inline constexpr std::uint32_t kMaxChunkEvents = 1U << 16;
// Room for the largest event, yet below Cap'n Proto's 512 MiB limit on a list.
inline constexpr std::size_t kMaxRawSize = kMaxEventData + (std::size_t{4} << 20);
// zstd adds less than one part in 128 to what it cannot compress.
inline constexpr std::size_t kMaxStoredSize = kMaxRawSize + (kMaxRawSize / 128);

// The same in every version, so that a file from the future can be told from a damaged one.
struct FileHeader {
  std::array<unsigned char, 8> magic;
  std::uint32_t version;
  std::array<unsigned char, 20> salt;
  Seal seal;
  std::uint64_t checksum;
};

enum class ChunkKind : std::uint32_t {
  run,
  process,
  definitions,
  events,
  source,
  exploration,
  index,
};

struct ChunkEntry {
  ChunkKind kind{};
  RunId run = 0;
  ProcessId process = 0;
  std::uint32_t events = 0;
  std::uint32_t storedSize = 0;
  bool operator==(const ChunkEntry&) const = default;
};

struct ChunkHeader {
  ChunkEntry entry;
  std::uint32_t rawSize;
  std::uint64_t bodyChecksum;
  Seal seal;
  std::uint64_t checksum;
};

struct Index {
  std::vector<ChunkEntry> chunks;
};

struct Trailer {
  std::uint64_t indexOffset;
  std::uint64_t checksum;
};

static_assert(std::endian::native == std::endian::little);
static_assert(sizeof(FileHeader) == 56 && sizeof(ChunkHeader) == 56 && sizeof(Trailer) == 16);

template <class Record>
  requires std::has_unique_object_representations_v<Record>
Bytes bytes_of(const Record& record) {
  return {reinterpret_cast<const unsigned char*>(&record), sizeof record};
}

std::uint64_t checksum(Bytes bytes, std::uint64_t seed = 0);

// Covers all that precedes the record's own checksum.
template <class Record>
std::uint64_t record_checksum(const Record& record, std::uint64_t seed = 0) {
  return checksum(bytes_of(record).first(offsetof(Record, checksum)), seed);
}

// Ties a record to one place in one file, so that a block that a disk or a copy put in the wrong
// place does not pass for the right one.
inline std::uint64_t seed_at(const FileHeader& file, std::uint64_t offset) {
  return file.checksum + offset;
}

FileHeader new_file_header(const SealKey& key);
Seal file_seal(const SealKey& key, const FileHeader& header);
Seal chunk_seal(const SealKey& key, const Seal& previous, const ChunkHeader& header, Bytes body);
bool same_seal(const Seal& left, const Seal& right);

}  // namespace halfdone::layout
