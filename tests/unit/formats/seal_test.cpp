#include <gtest/gtest.h>

#include <cstring>

#include "formats/layout.hpp"
#include "tests/unit/formats/support.hpp"

namespace halfdone::test {
namespace {

using layout::ChunkHeader;

bool sealed(const std::string& bytes, const SealKey& key = kKey) {
  return Reader(MemoryFile(bytes).path()).sealed_by(key);
}

std::string chunk_of(const Sample& sample, std::size_t number) {
  const std::size_t start = sample.stages[number].size;
  return sample.bytes.substr(start, sample.stages[number + 1].size - start);
}

std::string first_chunks(const Sample& sample, std::size_t count) {
  return sample.bytes.substr(0, sample.stages[count].size);
}

// Appends a chunk and mends its checksums, which takes no key.
std::string graft(const std::string& bytes, std::string chunk) {
  layout::FileHeader file{};
  ChunkHeader header{};
  std::memcpy(&file, bytes.data(), sizeof file);
  std::memcpy(&header, chunk.data(), sizeof header);
  header.checksum = layout::record_checksum(header, layout::seed_at(file, bytes.size()));
  std::memcpy(chunk.data(), &header, sizeof header);
  return bytes + chunk;
}

TEST(Seal, TellsWhoseKeyWroteTheFile) {
  EXPECT_TRUE(sealed(Sample(kKey).bytes, kKey));
  EXPECT_FALSE(sealed(Sample(kOtherKey).bytes, kKey));
}

TEST(Seal, AChunkInItsOwnPlaceHolds) {
  const Sample sample;
  EXPECT_TRUE(sealed(graft(first_chunks(sample, 1), chunk_of(sample, 1))));
}

TEST(Seal, AChunkFromAnotherFileBreaksIt) {
  for (const SealKey& key : {kKey, kOtherKey}) {
    const std::string bytes = graft(first_chunks(Sample(), 1), chunk_of(Sample(key), 1));
    EXPECT_EQ(read_all(bytes).processes.size(), 1U);
    EXPECT_FALSE(sealed(bytes));
  }
}

TEST(Seal, ADroppedOrRepeatedChunkBreaksIt) {
  const Sample sample;
  EXPECT_FALSE(sealed(graft(first_chunks(sample, 1), chunk_of(sample, 2))));
  EXPECT_FALSE(sealed(graft(first_chunks(sample, 2), chunk_of(sample, 1))));
}

TEST(Seal, CoversAChunksHeader) {
  const Sample sample;
  std::string chunk = chunk_of(sample, 1);
  chunk[offsetof(layout::ChunkEntry, run)] = 9;
  EXPECT_FALSE(sealed(graft(first_chunks(sample, 1), chunk)));
}

TEST(Seal, CoversTheIndex) {
  const Sample sample;
  const std::size_t index = sample.stages.back().size;
  std::string rest = sample.bytes.substr(index);
  rest[offsetof(ChunkHeader, seal)] ^= 1;
  const Reader reader(MemoryFile(graft(sample.bytes.substr(0, index), rest)).path());
  EXPECT_FALSE(reader.cut_short());
  EXPECT_FALSE(reader.sealed_by(kKey));
}

TEST(Seal, ADamagedChunkBreaksIt) {
  Sample sample;
  sample.bytes[sample.stages[1].size - 1] ^= 1;
  EXPECT_FALSE(sealed(sample.bytes));
}

}  // namespace
}  // namespace halfdone::test
