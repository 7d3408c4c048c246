#pragma once

#include <capnp/common.h>
#include <zstd.h>

#include <memory>
#include <span>
#include <system_error>

#include "formats/layout.hpp"

namespace halfdone::storage {

// Compresses, checksums and seals messages, whatever they hold. Private to formats/.
class ChunkWriter {
 public:
  ChunkWriter(int fd, const SealKey& key);

  // Fills in the entry's storedSize itself. At each of `breaks`, which are rising byte offsets,
  // zstd starts afresh on counting byte frequencies. They change only how well the message
  // compresses.
  void append(layout::ChunkEntry entry, kj::ArrayPtr<const capnp::word> message,
              std::span<const std::size_t> breaks = {});
  void finish(kj::ArrayPtr<const capnp::word> index_message);

  [[nodiscard]] const layout::Index& index() const { return index_; }

 private:
  void put(layout::Bytes bytes);

  int fd_;
  SealKey key_;
  layout::FileHeader file_;
  layout::Seal seal_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compressor_;
  std::uint64_t offset_ = 0;
  layout::Index index_;
  // Set once nothing may follow: the trailer is written, or a chunk is torn.
  std::error_code closed_;
};

}  // namespace halfdone::storage
