#include "formats/chunk_writer.hpp"

#include <kj/array.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "formats/constraints.hpp"

namespace halfdone::storage {
namespace {

[[noreturn]] void out_of_memory() {
  throw std::system_error(ENOMEM, std::generic_category(), "cannot compress the recording");
}

// Bulk data arrives at gigabytes a second, and the program waits if the writer falls behind.
int level_for(const layout::ChunkEntry& entry, std::size_t raw_size) {
  constexpr std::size_t kBulkPerEvent = 256;
  return entry.events > 0 && raw_size / entry.events > kBulkPerEvent ? 1 : 6;
}

// `out` has room for the worst case, so each call consumes all that it is given.
void compress(ZSTD_CCtx* compressor, layout::Bytes raw, std::span<const std::size_t> breaks,
              ZSTD_outBuffer& out) {
  ZSTD_CCtx_reset(compressor, ZSTD_reset_session_only);
  ZSTD_CCtx_setPledgedSrcSize(compressor, raw.size());
  ZSTD_inBuffer in{raw.data(), 0, 0};
  const auto compress_up_to = [&](std::size_t end, ZSTD_EndDirective directive) {
    in.size = end;
    if (ZSTD_compressStream2(compressor, &out, &in, directive) != 0) {
      out_of_memory();
    }
  };
  for (const std::size_t end : breaks) {
    compress_up_to(end, ZSTD_e_flush);
  }
  compress_up_to(raw.size(), ZSTD_e_end);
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

void ChunkWriter::append(layout::ChunkEntry entry, kj::ArrayPtr<const capnp::word> message,
                         std::span<const std::size_t> breaks) {
  const auto raw = message.asBytes();
  if (raw.size() > layout::kMaxRawSize) {
    throw TooLarge("a value does not fit in one chunk");
  }
  const std::size_t room = ZSTD_compressBound(raw.size());
  auto chunk = kj::heapArray<kj::byte>(sizeof(layout::ChunkHeader) + room);
  kj::byte* stored = chunk.begin() + sizeof(layout::ChunkHeader);
  ZSTD_outBuffer out{stored, room, 0};
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, level_for(entry, raw.size()));
  compress(compressor_.get(), {raw.begin(), raw.size()}, breaks, out);
  const layout::Bytes body(stored, out.pos);

  entry.storedSize = static_cast<std::uint32_t>(body.size());
  layout::ChunkHeader header{.entry = entry,
                             .rawSize = static_cast<std::uint32_t>(raw.size()),
                             .bodyChecksum = layout::checksum(body)};
  header.seal = layout::chunk_seal(key_, seal_, header, body);
  header.checksum = layout::record_checksum(header, layout::seed_at(file_, offset_));
  std::memcpy(chunk.begin(), &header, sizeof header);

  put({chunk.begin(), sizeof header + body.size()});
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
