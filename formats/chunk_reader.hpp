#pragma once

#include <capnp/common.h>
#include <kj/array.h>
#include <kj/exception.h>

#include <filesystem>
#include <optional>
#include <vector>

#include "formats/constraints.hpp"
#include "formats/input_file.hpp"
#include "formats/layout.hpp"
#include "formats/value_codec.hpp"

namespace halfdone::storage {

struct Chunk {
  layout::ChunkEntry entry;
  std::uint64_t offset = 0;

  [[nodiscard]] std::uint64_t body() const { return offset + sizeof(layout::ChunkHeader); }
  [[nodiscard]] std::uint64_t end() const { return body() + entry.storedSize; }
};

// Finds a file's chunks, by its index or else by scanning, and hands out their verified messages.
// Private to formats/.
class ChunkReader {
 public:
  explicit ChunkReader(const std::filesystem::path& path);

  // In file order, without the index.
  [[nodiscard]] const std::vector<Chunk>& chunks() const { return chunks_; }
  [[nodiscard]] bool cut_short() const { return !index_; }
  [[nodiscard]] bool sealed_by(const SealKey& key) const;

  // What one read starts with. Each chunk that value() decodes adds to it by its stored size, so a
  // file can claim much memory only by being large.
  static Budget value_budget() { return Budget(std::size_t{256} << 20); }

  template <class Value>
  Value value(const Chunk& chunk, Budget& budget) const {
    budget.grant(std::size_t{64} * chunk.entry.storedSize);
    return at(chunk.offset, [&] { return ValueCodec<Value>::decode(message(chunk), budget); });
  }

  // Call it inside at().
  [[nodiscard]] kj::Array<capnp::word> message(const Chunk& chunk) const;

  // Runs `step`, and turns its complaints into a FormatError that names the file and the place.
  template <class Step>
  auto at(std::uint64_t offset, const Step& step) const {
    try {
      return step();
    } catch (const Malformed& error) {
      fail("is damaged", offset, error.what());
    } catch (const kj::Exception&) {
      fail("is damaged", offset, "a chunk holds no valid message");
    } catch (const TooLarge& error) {
      fail("is too large to load", offset, error.what());
    }
  }

 private:
  [[noreturn]] void fail(const char* verdict, std::uint64_t offset, const char* why) const;
  void read_file_header();
  [[nodiscard]] std::optional<std::uint64_t> index_offset() const;
  [[nodiscard]] bool read_index(std::uint64_t offset);
  void scan(std::uint64_t limit);
  [[nodiscard]] layout::ChunkHeader header_at(std::uint64_t offset) const;
  [[nodiscard]] kj::Array<kj::byte> body_of(const Chunk& chunk,
                                            const layout::ChunkHeader& header) const;

  InputFile file_;
  layout::FileHeader header_{};
  std::vector<Chunk> chunks_;
  std::optional<Chunk> index_;
};

}  // namespace halfdone::storage
