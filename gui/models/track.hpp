#pragma once

#include <atomic>
#include <list>
#include <memory>

#include "gui/models/recording.hpp"
#include "replayer/analysis/in_flight.hpp"
#include "replayer/analysis/lanes.hpp"

namespace halfdone::gui {

// Set when the result of some background work is no longer wanted.
using Stop = std::shared_ptr<std::atomic<bool>>;

// Events by index, from the few chunks that were used last. For one thread.
class EventCache {
 public:
  EventCache(const Reader& reader, RunId run, ProcessId process)
      : reader_(reader), run_(run), process_(process) {}

  // Its data lasts until the next call. A damaged one reads as empty; loading the run reports it.
  Event operator[](EventIndex index);

 private:
  const Reader& reader_;
  RunId run_;
  ProcessId process_;
  std::list<std::pair<EventIndex, EventList>> blocks_;
};

// What only the whole of a run in memory can tell.
struct Inspection {
  static constexpr EventIndex kMostEvents = 1'000'000;

  Inspection(const Reader& reader, RecordedRun outline, ProcessId process);
  [[nodiscard]] const Boundary* boundary_at(EventIndex event) const;

  RecordedRun run;
  Timeline timeline;
  std::vector<Boundary> boundaries;
  InFlight in_flight;
};

// One process of one run, or the part of it that is near one event.
class Track {
 public:
  // A run of up to this many events is loaded whole at once.
  static constexpr EventIndex kQuick = 40'000;

  Track(std::shared_ptr<const Recording> recording, RunId run, ProcessId process,
        std::optional<EventIndex> near, const Stop& stop);

  [[nodiscard]] EventCache new_cache() const {
    return {recording_->reader, run_, names.process().id};
  }
  [[nodiscard]] Event event_at(Slot slot) const { return events[lanes.points[slot].event]; }
  [[nodiscard]] bool holds(EventIndex event) const {
    return !lanes.points.empty() && (is_whole || (event >= first_ && event < end_));
  }
  [[nodiscard]] const Run& run() const { return outline_->run; }

 private:
  Lanes load(std::optional<EventIndex> near, const Stop& stop);

  std::shared_ptr<const Recording> recording_;
  RunId run_;
  std::shared_ptr<const RecordedRun> outline_;
  EventIndex first_ = 0;
  EventIndex end_ = 0;

 public:
  Timeline names;
  EventIndex event_count;
  bool is_whole;
  mutable EventCache events;  // for the window's thread
  Lanes lanes;
  std::unique_ptr<Inspection> inspection;  // of a baseline or a hang, unless the run is too long
};

}  // namespace halfdone::gui
