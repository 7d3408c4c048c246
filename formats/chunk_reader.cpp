#include "formats/chunk_reader.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>

namespace halfdone::storage {
namespace {

using layout::ChunkHeader;
using layout::ChunkKind;
using layout::FileHeader;
using layout::Trailer;

void check_entry(const layout::ChunkEntry& entry) {
  require(entry.kind < ChunkKind::index, "a chunk is of an unknown kind");
  require(entry.kind != ChunkKind::events ||
              (entry.events > 0 && entry.events <= layout::kMaxChunkEvents),
          "a chunk claims an impossible number of events");
}

}  // namespace

ChunkReader::ChunkReader(const std::filesystem::path& path) : file_(path) {
  read_file_header();
  const auto offset = index_offset();
  if (!offset || !read_index(*offset)) {
    scan(offset.value_or(file_.size()));
  }
}

void ChunkReader::read_file_header() {
  if (file_.size() == 0) {
    file_.fail("is empty");
  }
  const std::size_t present = std::min<std::uint64_t>(file_.size(), sizeof header_);
  file_.read(0, &header_, present);
  if (!std::equal(header_.magic.begin(),
                  header_.magic.begin() + std::min(present, header_.magic.size()),
                  layout::kMagic.begin())) {
    file_.fail("is not a halfdone recording");
  }
  at(0, [&] {
    require(present == sizeof header_, "it ends inside its header");
    require(header_.checksum == layout::record_checksum(header_), "its header fails its checksum");
    require(header_.version > 0, "it has no format version");
  });
  if (header_.version > kFormatVersion) {
    file_.fail(
        fmt::format("is too new: it has format version {}, and this halfdone reads up to {}. "
                    "Upgrade halfdone to open it",
                    header_.version, kFormatVersion));
  }
}

std::optional<std::uint64_t> ChunkReader::index_offset() const {
  if (file_.size() < sizeof(FileHeader) + sizeof(ChunkHeader) + sizeof(Trailer)) {
    return std::nullopt;
  }
  const std::uint64_t offset = file_.size() - sizeof(Trailer);
  const auto trailer = file_.read<Trailer>(offset);
  if (trailer.checksum != layout::record_checksum(trailer, layout::seed_at(header_, offset)) ||
      trailer.indexOffset < sizeof(FileHeader) ||
      trailer.indexOffset > offset - sizeof(ChunkHeader)) {
    return std::nullopt;
  }
  return trailer.indexOffset;
}

// The index only saves time, so one that is not valid is no reason to give up on the file.
bool ChunkReader::read_index(std::uint64_t offset) {
  try {
    const Chunk index{header_at(offset).entry, offset};
    require(index.entry.kind == ChunkKind::index && index.end() == file_.size() - sizeof(Trailer),
            "the trailer does not point at the index");
    Budget budget = value_budget();
    const auto listed = value<layout::Index>(index, budget);
    std::uint64_t next = sizeof(FileHeader);
    for (const layout::ChunkEntry& entry : listed.chunks) {
      check_entry(entry);
      next = chunks_.emplace_back(Chunk{entry, next}).end();
      require(next <= offset, "the index lists more than the file holds");
    }
    require(next == offset, "the index lists less than the file holds");
    index_ = index;
    return true;
  } catch (const std::runtime_error&) {
    chunks_.clear();
    return false;
  }
}

void ChunkReader::scan(std::uint64_t limit) {
  std::uint64_t offset = sizeof(FileHeader);
  while (offset + sizeof(ChunkHeader) <= limit) {
    const Chunk chunk{at(offset, [&] { return header_at(offset).entry; }), offset};
    if (chunk.entry.kind == ChunkKind::index || chunk.end() > limit) {
      break;
    }
    at(offset, [&] { check_entry(chunk.entry); });
    chunks_.push_back(chunk);
    offset = chunk.end();
  }
}

ChunkHeader ChunkReader::header_at(std::uint64_t offset) const {
  const auto header = file_.read<ChunkHeader>(offset);
  require(header.checksum == layout::record_checksum(header, layout::seed_at(header_, offset)),
          "a chunk's header fails its checksum");
  require(header.rawSize <= layout::kMaxRawSize && header.rawSize % sizeof(capnp::word) == 0 &&
              header.entry.storedSize <= layout::kMaxStoredSize,
          "a chunk claims an impossible size");
  return header;
}

kj::Array<kj::byte> ChunkReader::body_of(const Chunk& chunk, const ChunkHeader& header) const {
  require(header.entry == chunk.entry, "a chunk is not the one that the index lists");
  auto body = kj::heapArray<kj::byte>(chunk.entry.storedSize);
  file_.read(chunk.body(), body.begin(), body.size());
  require(header.bodyChecksum == layout::checksum({body.begin(), body.size()}),
          "a chunk fails its checksum");
  return body;
}

kj::Array<capnp::word> ChunkReader::message(const Chunk& chunk) const {
  const ChunkHeader header = header_at(chunk.offset);
  const auto body = body_of(chunk, header);
  auto words = kj::heapArray<capnp::word>(header.rawSize / sizeof(capnp::word));
  require(
      ZSTD_decompress(words.begin(), header.rawSize, body.begin(), body.size()) == header.rawSize,
      "a chunk does not decompress");
  return words;
}

bool ChunkReader::sealed_by(const SealKey& key) const {
  layout::Seal seal = layout::file_seal(key, header_);
  const auto continues_chain = [&](const Chunk& chunk) {
    const ChunkHeader header = header_at(chunk.offset);
    const auto body = body_of(chunk, header);
    seal = layout::chunk_seal(key, seal, header, {body.begin(), body.size()});
    return layout::same_seal(seal, header.seal);
  };
  try {
    return layout::same_seal(seal, header_.seal) && std::ranges::all_of(chunks_, continues_chain) &&
           (!index_ || continues_chain(*index_));
  } catch (const Malformed&) {
    return false;
  }
}

void ChunkReader::fail(const char* verdict, std::uint64_t offset, const char* why) const {
  file_.fail(fmt::format("{}: {} (at byte {})", verdict, why, offset));
}

}  // namespace halfdone::storage
