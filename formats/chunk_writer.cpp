#include "formats/chunk_writer.hpp"

#include <kj/array.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "formats/constraints.hpp"

namespace halfdone::storage {
namespace {

constexpr int kCompressionLevel = 3;

[[noreturn]] void out_of_memory() {
  throw std::system_error(ENOMEM, std::generic_category(), "cannot compress the recording");
}

}  // namespace

ChunkWriter::ChunkWriter(int fd, const SealKey& key)
    : fd_(fd),
      key_(key),
      file_(layout::new_file_header(key)),
      seal_(file_.seal),
      compressor_(ZSTD_createCCtx(), &ZSTD_freeCCtx) {
  if (!compressor_) {
    out_of_memory();
  }
  put(layout::bytes_of(file_));
}

void ChunkWriter::append(layout::ChunkEntry entry, kj::ArrayPtr<const capnp::word> message) {
  const auto raw = message.asBytes();
  if (raw.size() > layout::kMaxRawSize) {
    throw TooLarge("a value does not fit in one chunk");
  }
  const std::size_t room = ZSTD_compressBound(raw.size());
  auto chunk = kj::heapArray<kj::byte>(sizeof(layout::ChunkHeader) + room);
  kj::byte* stored = chunk.begin() + sizeof(layout::ChunkHeader);
  const std::size_t size = ZSTD_compressCCtx(compressor_.get(), stored, room, raw.begin(),
                                             raw.size(), kCompressionLevel);
  if (ZSTD_isError(size) != 0) {
    out_of_memory();
  }
  const layout::Bytes body(stored, size);

  entry.storedSize = static_cast<std::uint32_t>(size);
  layout::ChunkHeader header{.entry = entry,
                             .rawSize = static_cast<std::uint32_t>(raw.size()),
                             .bodyChecksum = layout::checksum(body)};
  header.seal = layout::chunk_seal(key_, seal_, header, body);
  header.checksum = layout::record_checksum(header, layout::seed_at(file_, offset_));
  std::memcpy(chunk.begin(), &header, sizeof header);

  put({chunk.begin(), sizeof header + size});
  seal_ = header.seal;
  index_.chunks.push_back(entry);
}

void ChunkWriter::finish(kj::ArrayPtr<const capnp::word> index_message) {
  layout::Trailer trailer{.indexOffset = offset_};
  append({.kind = layout::ChunkKind::index}, index_message);
  trailer.checksum = layout::record_checksum(trailer, layout::seed_at(file_, offset_));
  put(layout::bytes_of(trailer));
  closed_ = std::make_error_code(std::errc::invalid_argument);
}

void ChunkWriter::put(layout::Bytes bytes) {
  while (!closed_ && !bytes.empty()) {
    const ssize_t written = ::write(fd_, bytes.data(), bytes.size());
    if (written > 0) {
      offset_ += static_cast<std::uint64_t>(written);
      bytes = bytes.subspan(static_cast<std::size_t>(written));
    } else if (written == 0 || errno != EINTR) {
      closed_.assign(written == 0 ? EIO : errno, std::generic_category());
    }
  }
  if (closed_) {
    throw std::system_error(closed_, "cannot write the recording");
  }
}

}  // namespace halfdone::storage
