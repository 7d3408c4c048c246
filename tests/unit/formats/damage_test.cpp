#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>

#include "formats/layout.hpp"
#include "tests/unit/formats/support.hpp"

namespace halfdone::test {
namespace {

void expect_complaint(const std::filesystem::path& path, const std::string& cause) {
  const std::string expected = path.string() + " " + cause;
  EXPECT_EQ(complaint(path).substr(0, expected.size()), expected);
}

TEST(Damage, SaysWhatAPathIsInstead) {
  expect_complaint(testing::TempDir() + "no/such.halfdone", "does not exist");
  expect_complaint(testing::TempDir(), "is a directory");
  expect_complaint(MemoryFile().path(), "is empty");
  expect_complaint(MemoryFile("hi").path(), "is not a halfdone recording");
  expect_complaint(MemoryFile(std::string(999, 'x')).path(), "is not a halfdone recording");
}

TEST(Damage, APipeIsRefusedWithoutWaiting) {
  int ends[2];
  ASSERT_EQ(::pipe(ends), 0);
  ::close(ends[1]);
  expect_complaint("/proc/self/fd/" + std::to_string(ends[0]), "is not a regular file");
  ::close(ends[0]);
}

TEST(Damage, ALaterVersionIsTooNew) {
  layout::FileHeader header{.magic = layout::kMagic, .version = kFormatVersion + 1};
  header.checksum = layout::record_checksum(header);
  const layout::Bytes bytes = layout::bytes_of(header);
  expect_complaint(MemoryFile(std::string(bytes.begin(), bytes.end())).path(), "is too new");
}

TEST(Damage, ACutAtAnyLengthOpensToTheLastWholeChunk) {
  const Sample sample;
  for (std::size_t size = 1; size <= sample.bytes.size(); ++size) {
    SCOPED_TRACE(size);
    const MemoryFile file(sample.bytes.substr(0, size));
    const auto after = std::ranges::upper_bound(sample.stages, size, {}, &Sample::Stage::size);
    if (after == sample.stages.begin()) {
      expect_complaint(file.path(), "is damaged");
      continue;
    }
    const Reader reader(file.path());
    ASSERT_EQ(reader.cut_short(), size < sample.bytes.size());
    ASSERT_TRUE(read_all(reader) == std::prev(after)->contents);
    ASSERT_TRUE(reader.sealed_by(kKey));
    ASSERT_FALSE(reader.sealed_by(kOtherKey));
  }
}

TEST(Damage, AnyFlippedByteIsReportedOrHarmless) {
  const Sample sample;
  const Sample::Stage& last = sample.stages.back();
  for (const std::size_t size : {last.size, sample.bytes.size()}) {
    for (std::size_t byte = 0; byte < size; ++byte) {
      SCOPED_TRACE(byte);
      std::string bytes = sample.bytes.substr(0, size);
      bytes[byte] = static_cast<char>(bytes[byte] ^ (1 << (byte % 8)));
      const MemoryFile file(bytes);
      if (complaint(file.path()).empty()) {
        ASSERT_TRUE(read_all(bytes) == last.contents);
      } else {
        ASSERT_LT(byte, last.size) << "losing the index must lose nothing else";
        expect_complaint(file.path(), byte < layout::kMagic.size() ? "is not a" : "is damaged");
      }
    }
  }
}

TEST(Damage, SpoilsOnlyTheChunkThatHoldsIt) {
  Sample sample;
  const auto first_events = std::ranges::find_if(
      sample.stages, [](const Sample::Stage& stage) { return !stage.contents.events.empty(); });
  sample.bytes[first_events->size - 1] ^= 1;
  const Reader reader(MemoryFile(sample.bytes).path());
  EXPECT_THROW((void)reader.events(0, 1, 2, 1), FormatError);
  EXPECT_EQ(reader.events(0, 1, 3, 3)[1].data, "GET profile:bob");
}

TEST(Damage, AFileThatShrinksWhileOpenIsReported) {
  const MemoryFile file(Sample().bytes);
  const Reader reader(file.path());
  ASSERT_EQ(::ftruncate(file.fd(), 100), 0);
  EXPECT_THROW(read_all(reader), FormatError);
}

}  // namespace
}  // namespace halfdone::test
