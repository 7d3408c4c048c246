// Files whose checksums hold but whose messages no Writer would make.

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "formats/chunk_reader.hpp"
#include "formats/chunk_writer.hpp"
#include "recording.capnp.h"
#include "tests/unit/formats/support.hpp"

namespace halfdone::test {
namespace {

using layout::ChunkEntry;
using layout::ChunkKind;
using namespace std::string_view_literals;

template <class Root>
kj::Array<capnp::word> message_of(const std::function<void(typename Root::Builder)>& fill) {
  capnp::MallocMessageBuilder message;
  fill(message.initRoot<Root>());
  return capnp::messageToFlatArray(message);
}

std::string file_of(const ChunkEntry& entry, kj::ArrayPtr<const capnp::word> message,
                    int copies = 1) {
  const MemoryFile file;
  storage::ChunkWriter chunks(file.fd(), kKey);
  for (; copies > 0; --copies) {
    chunks.append(entry, message);
  }
  return file.bytes();
}

testing::AssertionResult refused(const std::string& bytes, std::string_view cause) {
  const std::string said = complaint(MemoryFile(bytes).path());
  return testing::AssertionResult(said.find(cause) != std::string::npos) << "it said: " << said;
}

std::string definitions(const std::function<void(wire::Definitions::Builder)>& fill) {
  return file_of({ChunkKind::definitions, 0, 1}, message_of<wire::Definitions>(fill));
}

capnp::Data::Reader blob(std::string_view text) {
  return kj::arrayPtr(text.data(), text.size()).asBytes();
}

// Two clock readings, a send and a timer, spelt out from the schema's description.
std::string events(const std::function<void(wire::Events::Builder)>& spoil) {
  return file_of({ChunkKind::events, 0, 1, 4},
                 message_of<wire::Events>([&](wire::Events::Builder columns) {
                   columns.setKinds(blob("\x10\x10\x03\x23"sv));
                   columns.setCalls(blob("\0\0\x58\0"sv));
                   columns.setSubjects(blob("\x02\x02\x06\x0e"sv));
                   columns.setValues(blob("\x04\x80\x01"sv));
                   columns.setDetails(blob("\0\0\0\x02"sv));
                   columns.setSizes(blob("\0\0\x04\0"sv));
                   columns.setData(blob("hi"));
                   columns.setClocks(blob("\0\x0a\x02\0\0\0\0\0\0\0\0\0\0\0\0\0"sv));
                   spoil(columns);
                 }));
}

TEST(Crafted, ColumnsMeanWhatTheSchemaSays) {
  EXPECT_TRUE(read_all(events([](auto) {})).events ==
              list_of({{EventKind::clock, 0, 1, 256},
                       {EventKind::clock, 0, 1, 261},
                       {EventKind::send, 44, 3, 2, 0, "hi"},
                       {EventKind::timerSet, 0, 7, 325, 1}}));
}

TEST(Crafted, ColumnsMustHaveTheRightLength) {
  using Columns = wire::Events::Builder;
  for (const auto replace :
       {&Columns::initKinds, &Columns::initCalls, &Columns::initSubjects, &Columns::initValues,
        &Columns::initDetails, &Columns::initSizes, &Columns::initData, &Columns::initClocks}) {
    for (const unsigned size : {0, 1, 17}) {
      EXPECT_TRUE(refused(events([&](Columns c) { (c.*replace)(size); }), "wrong length"));
    }
  }
}

TEST(Crafted, EventFieldsMustBeInRange) {
  EXPECT_TRUE(refused(events([](auto c) { c.getKinds()[2] = kEventKindCount; }), "unknown enum"));
  EXPECT_TRUE(refused(events([](auto c) { c.getKinds()[2] = int(EventKind::inject); }), "enum"));
  EXPECT_TRUE(refused(events([](auto c) { c.getSizes()[2] = 1; }), "out of range"));
  EXPECT_TRUE(refused(events([](auto c) { c.setCalls(blob("\xff\xff\x7e\0\0\0"sv)); }), "range"));
  EXPECT_TRUE(refused(events([](auto c) { c.setCalls(blob(std::string(40, '\x80'))); }), "length"));
}

TEST(Crafted, AChunkHeaderMustMakeSense) {
  const auto empty = message_of<wire::Run>([](auto) {});
  EXPECT_TRUE(refused(file_of({ChunkKind{99}}, empty), "unknown kind"));
  EXPECT_TRUE(refused(file_of({ChunkKind::events, 0, 1, 0}, empty), "number of events"));
  EXPECT_TRUE(refused(file_of({ChunkKind::events, 0, 1, ~0U}, empty), "number of events"));
  EXPECT_TRUE(refused(file_of({ChunkKind::run, 1}, empty), "wrong id"));
}

TEST(Crafted, AncestryCannotLoop) {
  EXPECT_TRUE(refused(definitions([](auto d) { d.initStacks(1); }), "after its caller"));
  EXPECT_TRUE(refused(definitions([](auto d) { d.initTasks(1); }), "after its parent"));
  const auto own_copy = message_of<wire::Process>([](auto p) { p.setForked(true); });
  EXPECT_TRUE(refused(file_of({ChunkKind::process}, own_copy), "after its parent"));
}

TEST(Crafted, EnumsMustBeKnown) {
  EXPECT_TRUE(refused(definitions([](auto d) { d.initNotices(1)[0].setKind(wire::NoticeKind{4}); }),
                      "unknown enum"));
}

TEST(Crafted, ASmallFileCannotClaimMuchMemory) {
  const auto findings = message_of<wire::Exploration>([](auto e) { e.initFindings(1'500'000); });
  EXPECT_TRUE(refused(file_of({ChunkKind::exploration}, findings), "is too large"));

  const auto text =
      message_of<wire::Definitions>([](auto d) { d.initNotices(1)[0].initText(1 << 24); });
  EXPECT_TRUE(refused(file_of({ChunkKind::definitions, 0, 1}, text, 20), "is too large"));
}

std::string with_index(const std::function<void(std::vector<ChunkEntry>&)>& spoil) {
  const MemoryFile file;
  storage::ChunkWriter chunks(file.fd(), kKey);
  chunks.append({ChunkKind::run}, message_of<wire::Run>([](auto) {}));
  layout::Index index = chunks.index();
  spoil(index.chunks);
  chunks.finish(storage::ValueCodec<layout::Index>::encode(index));
  return file.bytes();
}

TEST(Crafted, AnIndexThatDoesNotFillTheFileIsIgnored) {
  for (const std::string& bytes : {with_index([](auto& list) { list.clear(); }),
                                   with_index([](auto& list) { list.push_back(list[0]); })}) {
    const Reader reader(MemoryFile(bytes).path());
    EXPECT_TRUE(reader.cut_short());
    EXPECT_EQ(reader.runs().size(), 1U);
  }
}

TEST(Crafted, AnIndexCannotRelabelAChunk) {
  EXPECT_TRUE(refused(with_index([](auto& list) { list[0].kind = ChunkKind::source; }),
                      "not the one that the index lists"));
}

RC_GTEST_PROP(Crafted, AScrambledMessageRaisesOnlyFormatError, ()) {
  const storage::ChunkReader sample(MemoryFile(Sample().bytes).path());
  for (const storage::Chunk& chunk : sample.chunks()) {
    auto message = sample.message(chunk);
    auto bytes = message.asBytes();
    for (int left = *rc::gen::inRange(1, 6); left > 0; --left) {
      bytes[*rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, bytes.size()))] =
          *rc::gen::arbitrary<kj::byte>();
    }
    complaint(MemoryFile(file_of(chunk.entry, message)).path());
  }
}

}  // namespace
}  // namespace halfdone::test
