#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <random>
#include <system_error>

#include "tests/unit/formats/support.hpp"

namespace halfdone::test {
namespace {

int error_of(const std::function<void()>& step) {
  try {
    step();
    return 0;
  } catch (const std::system_error& error) {
    return error.code().value();
  }
}

TEST(Writer, ReportsABadDescriptor) {
  EXPECT_EQ(error_of([] { Writer(-1, kKey); }), EBADF);
}

TEST(Writer, AddsNothingAfterAFailedWrite) {
  const MemoryFile file;
  const int read_only = ::open(file.path().c_str(), O_RDONLY | O_CLOEXEC);
  const int fd = ::dup(file.fd());
  Writer writer(fd, kKey);
  ::dup2(read_only, fd);
  EXPECT_EQ(error_of([&] { writer.write(Exploration{}); }), EBADF);
  ::dup2(file.fd(), fd);
  EXPECT_EQ(error_of([&] { writer.finish(); }), EBADF);
  ::close(fd);
  ::close(read_only);
}

TEST(Writer, AddsNothingAfterTheTrailer) {
  const MemoryFile file;
  Writer writer(file.fd(), kKey);
  writer.finish();
  EXPECT_EQ(error_of([&] { writer.write(Exploration{}); }), EINVAL);
  EXPECT_FALSE(Reader(file.path()).cut_short());
}

TEST(Writer, RefusesWhatAReaderWouldAndCarriesOn) {
  const MemoryFile file;
  Writer writer(file.fd(), kKey);
  const auto refusal = [&](const auto& what) {
    return error_of([&] { writer.write(0, 1, what); });
  };
  EXPECT_EQ(refusal(Definitions{.stacks = {{.id = 1, .caller = 1}}}), EINVAL);
  EXPECT_EQ(refusal(Definitions{.notices = {{.kind = NoticeKind{99}}}}), EINVAL);
  EXPECT_EQ(refusal(list_of({{.kind = EventKind::hang, .detail = -1}})), EINVAL);
  writer.finish();
  EXPECT_TRUE(read_all(file.bytes()) == Contents{});
}

// Shaped like the asyncio echo: 22 events a round trip, and 2 to 12 us between clock readings,
// each off by up to 2 us of uniform noise.
class Echo {
 public:
  void add_round_trip(EventList& events) {
    const std::string payload = fmt::format("{:032}", trips_++);
    for (const TaskId side : {1, 2}) {
      const Readiness ready{side + 3, 1};
      const std::string_view ready_bytes(reinterpret_cast<const char*>(&ready), sizeof ready);
      events.add({EventKind::poll, 232, 1, 1, -1, ready_bytes});
      events.add(clock(2'000));
      events.add({EventKind::receive, 45, side + 3, 32, 0, payload});
      events.add({EventKind::poll, 232, 1, 0, 0});
      events.add(clock(7'000));
      events.add({EventKind::resume, 0, side});
      events.add({EventKind::send, 44, side + 3, 32, 0, payload});
      events.add({EventKind::control, 233, 1, 0, 3});
      events.add({EventKind::control, 233, 1, 0, 3});
      events.add({EventKind::suspend, 0, side, side + 6});
      events.add(clock(10'000));
    }
  }

 private:
  Event clock(Nanoseconds gap) {
    now_ += gap + static_cast<Nanoseconds>(noise_() % 2'000);
    return {EventKind::clock, 228, 1, now_};
  }

  int trips_ = 0;
  Nanoseconds now_ = 987'654'321'000'000;
  std::minstd_rand noise_;
};

TEST(Writer, StoresAnEchoCompactly) {
  constexpr int kTrips = 100'000;
  for (const int trips_a_write : {250, 10'000}) {
    const MemoryFile file;
    Writer writer(file.fd(), kKey);
    Echo echo;
    for (int done = 0; done < kTrips; done += trips_a_write) {
      EventList events;
      for (int trip = 0; trip < trips_a_write; ++trip) {
        echo.add_round_trip(events);
      }
      writer.write(0, 1, events);
    }
    writer.finish();
    const double bytes = static_cast<double>(file.size()) / kTrips;
    EXPECT_LT(bytes, trips_a_write < 1'000 ? 17 : 14);
  }
}

}  // namespace
}  // namespace halfdone::test
