#pragma once

#include <functional>
#include <optional>
#include <span>

#include "replayer/analysis/timeline.hpp"

// A run laid out for drawing: 16 bytes for each event worth seeing, and none of the events' data.
// It is made from a stream of blocks, so a run need not fit in memory, and may be a part of one.
namespace halfdone {

using Slot = std::uint32_t;  // a position among the points
using LaneId = std::uint32_t;
inline constexpr std::uint32_t kNone = std::numeric_limits<std::uint32_t>::max();

enum class Mark : std::uint8_t {
  // On the lane of a task or a thread, with what `ref` holds.
  start,    // the stack that started it
  resume,   // the slot that woke it
  suspend,  // its stack
  end,      // a TaskOutcome
  inject,
  timeout,
  failure,
  hang,
  // For these, `ref` is the lane of the task that did it or was woken by it.
  cancel,
  open,
  send,
  receive,
  write,
  close,
  remove,
  acquire,
  release,
  put,
  take,
  notify,
  declared,  // a function returned that commits, rolls back, acknowledges or publishes
  output,
};

enum class Activity : std::uint8_t { none, running, suspended };

struct Point {
  std::uint32_t event;
  std::uint32_t ref;  // or kNone
  LaneId lane : 24;
  Mark mark : 5;
  Activity
      activity : 2;  // of its lane from here on: an open resource is suspended, a held lock running
  bool boundary : 1;

  [[nodiscard]] LaneId actor() const { return mark >= Mark::cancel ? ref : kNone; }
  [[nodiscard]] bool moves_bytes() const { return mark >= Mark::send && mark <= Mark::write; }
};

enum class LaneSort : std::uint8_t { task, connection, file, object, function, thread, program };

struct Lane {
  LaneSort sort{};
  std::uint32_t id = 0;
  std::uint64_t key = 0;  // the same in each run of the same code
  std::string name;
  LaneId parent = kNone;
  std::vector<LaneId> children;
  std::vector<Slot> slots;
};

// The first and last monotonic times that the program read just before a slot.
struct Reading {
  Slot before;
  Nanoseconds first;
  Nanoseconds last;
};

struct OutputLine {
  Slot slot;
  bool is_error;
  std::string text;
};

class Lanes {
 public:
  static constexpr std::size_t kMostOutputLines = 100'000;

  // Gives each block in turn.
  using Source = std::function<void(const std::function<void(const EventList&)>&)>;

  // `names` needs no events. `source` gives `count` of them, from the index `first` on.
  Lanes(const Timeline& names, EventIndex first, EventIndex count, const Source& source);

  // The first at or after this event, or else the last. There must be one.
  [[nodiscard]] Slot slot_of(EventIndex event) const;
  [[nodiscard]] LaneId lane_of_task(TaskId task) const;
  // The lane's slots from the first that is not before `slot`.
  [[nodiscard]] std::span<const Slot> slots_from(LaneId lane, Slot slot) const;
  // Where the task of this slot's lane last suspended or started, or kNone.
  [[nodiscard]] Slot wait_by(LaneId lane, Slot slot) const;

  std::vector<Point> points;
  std::vector<Lane> lanes;
  std::vector<Reading> readings;  // thinned in a long run
  std::vector<OutputLine> output;
  std::vector<Slot> injections;
  std::vector<Slot> harms;  // failures, and the hang

 private:
  class Builder;

  IdTable<LaneId> task_lanes_;
};

}  // namespace halfdone
