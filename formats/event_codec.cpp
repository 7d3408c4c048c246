#include "formats/event_codec.hpp"

#include <capnp/message.h>
#include <capnp/serialize.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "formats/constraints.hpp"
#include "formats/layout.hpp"
#include "recording.capnp.h"

namespace halfdone::storage {
namespace {

constexpr std::size_t kChunkTarget = std::size_t{1} << 20;
constexpr std::size_t kTypicalEventSize = 16;
static_assert(kChunkTarget / kTypicalEventSize <= layout::kMaxChunkEvents);

constexpr std::size_t kClockWidth = sizeof(std::uint64_t);
constexpr std::size_t kClocksWorthBreaks = 256;
constexpr const char* kBadColumn = "a column of events has the wrong length";

std::uint64_t zigzag(std::int64_t number) {
  return (static_cast<std::uint64_t>(number) << 1) ^ static_cast<std::uint64_t>(number >> 63);
}

std::int64_t unzigzag(std::uint64_t code) {
  return static_cast<std::int64_t>((code >> 1) ^ (0 - (code & 1)));
}

// Stores a time as its distance from the last clock reading, which is small and often repeats.
class TimeBase {
 public:
  std::int64_t to_stored(const Event& event) {
    const std::uint64_t stored = static_cast<std::uint64_t>(event.value) - base(event);
    note(event);
    return static_cast<std::int64_t>(stored);
  }

  void restore(Event& event, std::int64_t stored) {
    event.value = static_cast<std::int64_t>(static_cast<std::uint64_t>(stored) + base(event));
    note(event);
  }

 private:
  static constexpr std::size_t kMonotonic = 1;

  [[nodiscard]] std::uint64_t base(const Event& event) const {
    if (event.kind == EventKind::clock) {
      return last_[event.subject % last_.size()];
    }
    return event.kind == EventKind::timerSet ? last_[kMonotonic] : 0;
  }

  void note(const Event& event) {
    if (event.kind == EventKind::clock) {
      last_[event.subject % last_.size()] = static_cast<std::uint64_t>(event.value);
    }
  }

  std::array<std::uint64_t, 16> last_{};
};

class VarintWriter {
 public:
  void put(std::int64_t number) {
    std::uint64_t code = zigzag(number);
    for (; code >= 0x80; code >>= 7) {
      bytes_.push_back(static_cast<kj::byte>(code | 0x80));
    }
    bytes_.push_back(static_cast<kj::byte>(code));
  }

  [[nodiscard]] capnp::Data::Reader bytes() const { return {bytes_.data(), bytes_.size()}; }

 private:
  std::vector<kj::byte> bytes_;
};

class VarintReader {
 public:
  explicit VarintReader(capnp::Data::Reader bytes) : next_(bytes.begin()), end_(bytes.end()) {}

  template <class Number>
  Number take() {
    std::uint64_t code = 0;
    for (unsigned shift = 0;; shift += 7) {
      require(next_ != end_ && shift < 64, kBadColumn);
      const kj::byte byte = *next_++;
      code |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) {
        break;
      }
    }
    const std::int64_t number = unzigzag(code);
    require(std::in_range<Number>(number), "a field of an event is out of range");
    return static_cast<Number>(number);
  }

  [[nodiscard]] bool done() const { return next_ == end_; }

 private:
  const kj::byte* next_;
  const kj::byte* end_;
};

void scatter_clocks(const std::vector<std::uint64_t>& codes, capnp::Data::Builder planes) {
  kj::byte* next = planes.begin();
  for (std::size_t plane = 0; plane < kClockWidth; ++plane) {
    for (const std::uint64_t code : codes) {
      *next++ = static_cast<kj::byte>(code >> (8 * plane));
    }
  }
}

std::uint64_t gather_clock(capnp::Data::Reader planes, std::size_t index) {
  const std::size_t count = planes.size() / kClockWidth;
  require(index < count, kBadColumn);
  std::uint64_t code = 0;
  for (std::size_t plane = 0; plane < kClockWidth; ++plane) {
    code |= std::uint64_t{planes.begin()[(plane * count) + index]} << (8 * plane);
  }
  return code;
}

}  // namespace

std::size_t events_in_chunk(const EventList& events, std::size_t first) {
  std::size_t end = first;
  for (std::size_t bytes = 0; end < events.size(); ++end) {
    bytes += kTypicalEventSize + events[end].data.size();
    if (bytes > kChunkTarget) {
      break;
    }
  }
  return std::max<std::size_t>(end - first, 1);
}

EncodedEvents encode_events(const EventList& events, std::size_t first, std::size_t count) {
  capnp::MallocMessageBuilder message;
  auto columns = message.initRoot<wire::Events>();
  kj::byte* kind = columns.initKinds(count).begin();
  VarintWriter calls;
  VarintWriter subjects;
  VarintWriter values;
  VarintWriter details;
  VarintWriter sizes;
  std::vector<std::uint64_t> clocks;
  TimeBase times;
  std::size_t data_size = 0;
  for (std::size_t index = first; index < first + count; ++index) {
    const Event event = events[index];
    check_constraints(event);
    *kind++ = static_cast<kj::byte>(event.kind);
    calls.put(event.call);
    subjects.put(event.subject);
    if (event.kind == EventKind::clock) {
      clocks.push_back(zigzag(times.to_stored(event)));
    } else {
      values.put(times.to_stored(event));
    }
    details.put(event.detail);
    sizes.put(std::ssize(event.data));
    data_size += event.data.size();
  }
  columns.setCalls(calls.bytes());
  columns.setSubjects(subjects.bytes());
  columns.setValues(values.bytes());
  columns.setDetails(details.bytes());
  columns.setSizes(sizes.bytes());
  char* data = columns.initData(data_size).asChars().begin();
  for (std::size_t index = first; index < first + count; ++index) {
    data = std::ranges::copy(events[index].data, data).out;
  }
  scatter_clocks(clocks, columns.initClocks(clocks.size() * kClockWidth));

  EncodedEvents encoded{capnp::messageToFlatArray(message)};
  if (clocks.size() >= kClocksWorthBreaks) {
    // The clocks come last, and their lowest bytes are pure noise.
    const std::size_t noise = encoded.message.asBytes().size() - (clocks.size() * kClockWidth);
    encoded.breaks = {noise, noise + clocks.size()};
  }
  return encoded;
}

EventList decode_events(kj::ArrayPtr<const capnp::word> message, std::size_t count) {
  capnp::FlatArrayMessageReader reader(message, {.traversalLimitInWords = message.size()});
  const auto columns = reader.getRoot<wire::Events>();
  const auto kinds = columns.getKinds();
  VarintReader calls(columns.getCalls());
  VarintReader subjects(columns.getSubjects());
  VarintReader values(columns.getValues());
  VarintReader details(columns.getDetails());
  VarintReader sizes(columns.getSizes());
  const auto clocks = columns.getClocks();
  const auto all_data = columns.getData().asChars();
  std::string_view data(all_data.begin(), all_data.size());
  require(kinds.size() == count, kBadColumn);

  EventList events;
  TimeBase times;
  std::size_t clocks_read = 0;
  for (const kj::byte kind : kinds) {
    const auto size = sizes.take<std::size_t>();
    require(size <= data.size(), kBadColumn);
    Event event{.kind = static_cast<EventKind>(kind),
                .call = calls.take<std::uint16_t>(),
                .subject = subjects.take<std::uint32_t>(),
                .detail = details.take<std::int64_t>(),
                .data = data.substr(0, size)};
    data.remove_prefix(size);
    times.restore(event, event.kind == EventKind::clock
                             ? unzigzag(gather_clock(clocks, clocks_read++))
                             : values.take<std::int64_t>());
    check_constraints(event);
    events.add(event);
  }
  require(calls.done() && subjects.done() && values.done() && details.done() && sizes.done() &&
              data.empty() && clocks_read * kClockWidth == clocks.size(),
          kBadColumn);
  return events;
}

}  // namespace halfdone::storage
