#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <array>
#include <bit>
#include <limits>
#include <random>

#include "tests/unit/formats/generators.hpp"

namespace halfdone::test {
namespace {

constexpr EventIndex kAll = std::numeric_limits<EventIndex>::max();

class RoundTrip : public testing::Test {
 public:
  Reader finish() {
    writer.finish();
    return Reader(file.path());
  }

  MemoryFile file;
  Writer writer{file.fd(), kKey};
};

RC_GTEST_FIXTURE_PROP(RoundTrip, KeepsEveryValue, ()) {
  const Contents all = any_contents();
  for (const auto& run : all.runs) {
    writer.write(run);
  }
  for (const Process& process : all.processes) {
    writer.write(0, process);
  }
  writer.write(0, 1, all.definitions);
  writer.write(0, 1, all.events);
  writer.write(all.sources[0]);
  if (all.exploration) {
    writer.write(*all.exploration);
  }
  RC_ASSERT(read_all(Reader(file.path())) == all);
  RC_ASSERT(read_all(finish()) == all);
}

RC_GTEST_FIXTURE_PROP(RoundTrip, RandomAccessEqualsSequential, ()) {
  EventList all;
  for (int chunk = 0; chunk < 4; ++chunk) {
    const EventList more = any_events();
    all.add(more);
    writer.write(0, 1, more);
    writer.write(0, 2, list_of({{.kind = EventKind::exit}}));
    writer.write(1, 1, list_of({{.kind = EventKind::exit}}));
  }
  const Reader reader = finish();
  RC_ASSERT(reader.event_count(0, 1) == all.size());
  RC_ASSERT(read_all(reader).events == all);

  const auto position =
      rc::gen::resize(rc::kNominalSize, rc::gen::inRange<EventIndex>(0, all.size() + 3));
  const EventIndex first = *position;
  const EventIndex count = *position;
  EventList expected;
  for (EventIndex index = first; index < first + count && index < all.size(); ++index) {
    expected.add(all[index]);
  }
  RC_ASSERT(reader.events(0, 1, first, count) == expected);
}

TEST_F(RoundTrip, WhatWasNeverWrittenIsEmpty) {
  const Reader reader = finish();
  EXPECT_FALSE(reader.cut_short());
  EXPECT_TRUE(read_all(reader) == Contents{});
  EXPECT_EQ(reader.event_count(7, 7), 0U);
  EXPECT_TRUE(reader.events(7, 7, kAll, kAll).empty());
}

TEST_F(RoundTrip, TheLastRunProcessAndExplorationWin) {
  writer.write(halfdone::Run{.id = 5});
  for (const int version : {1, 2}) {
    writer.write(halfdone::Run{.duration = version});
    writer.write(0, Process{.id = 1, .pid = version});
    writer.write(Exploration{.shortfall = std::to_string(version)});
  }
  writer.write(5, Process{.id = 1, .pid = 3});
  const Contents all = read_all(finish());
  EXPECT_EQ(all.runs, (std::vector<halfdone::Run>{{.duration = 2}, {.id = 5}}));
  EXPECT_EQ(all.processes, (std::vector<Process>{{.id = 1, .pid = 2}}));
  EXPECT_EQ(all.exploration, Exploration{.shortfall = "2"});
}

TEST_F(RoundTrip, ALaterDefinitionReplacesAnEarlierOne) {
  writer.write(0, 1, Definitions{.resources = {{.id = 2}, {.id = 1}}, .notices = {{.text = "a"}}});
  writer.write(0, 1, Definitions{.resources = {{.id = 2, .name = "peer"}, {.id = 3}}});
  writer.write(0, 1, Definitions{.notices = {{.text = "b"}}});
  const Definitions all = finish().definitions(0, 1);
  EXPECT_EQ(all.resources,
            (std::vector<Resource>{{.id = 2, .name = "peer"}, {.id = 1}, {.id = 3}}));
  EXPECT_EQ(all.notices, (std::vector<Notice>{{.text = "a"}, {.text = "b"}}));
}

TEST_F(RoundTrip, TheLinesOfOnePathAccumulate) {
  writer.write(SourceFile{"b.py", {{1, "old"}, {2, "two"}}});
  writer.write(SourceFile{"a.py", {}});
  writer.write(SourceFile{"b.py", {{1, "new"}}});
  EXPECT_EQ(finish().sources(),
            (std::vector<SourceFile>{{"a.py", {}}, {"b.py", {{1, "new"}, {2, "two"}}}}));
}

TEST_F(RoundTrip, ALongListIsSplit) {
  EventList all;
  for (std::int64_t index = 0; index < 200'000; ++index) {
    all.add({.kind = EventKind::clock, .subject = 1, .value = index * index});
  }
  writer.write(0, 1, all);
  const Reader reader = finish();
  int blocks = 0;
  reader.for_each_block(0, 1, [&](const EventList&) { ++blocks; });
  EXPECT_GT(blocks, 2);
  EXPECT_TRUE(reader.events(0, 1, 0, kAll) == all);
}

TEST_F(RoundTrip, NoiseSurvivesCompression) {
  std::mt19937_64 noise;
  EventList all;
  for (const int count : {1, 256, 5'000, 70'000}) {
    EventList more;
    for (int index = 0; index < count; ++index) {
      const auto bits = std::bit_cast<std::array<char, 8>>(noise());
      more.add({.kind = EventKind::clock,
                .value = static_cast<std::int64_t>(noise()),
                .data = {bits.data(), bits.size()}});
    }
    writer.write(0, 1, more);
    all.add(more);
  }
  EXPECT_TRUE(finish().events(0, 1, 0, kAll) == all);
}

TEST_F(RoundTrip, TheLargestEventFits) {
  std::string data(kMaxEventData, 'x');
  data.back() = 'y';
  writer.write(0, 1, list_of({{.kind = EventKind::poll}, {.kind = EventKind::send, .data = data}}));
  EXPECT_TRUE(finish().events(0, 1, 1, 1)[0].data == data);
}

}  // namespace
}  // namespace halfdone::test
