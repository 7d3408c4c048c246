#pragma once

#include "replayer/analysis/timeline.hpp"
#include "replayer/world/brief.hpp"

namespace halfdone {

// Finds how far a replay of a baseline can go before a trigger must be there.
class Points {
 public:
  explicit Points(const Timeline& baseline);

  // `position` is that of its boundary.
  [[nodiscard]] world::Point before(const world::Trigger& trigger, EventIndex position) const;
  [[nodiscard]] world::Point before(EventIndex event) const;

 private:
  [[nodiscard]] EventIndex event_of(const world::Place& place) const;
  [[nodiscard]] EventIndex event_of(const world::Stall& stall, EventIndex position) const;

  const Timeline& baseline_;
  std::vector<world::Point> marks_;              // at even intervals
  std::map<ResourceId, EventIndex> first_ends_;  // where a poll first tells of a stream's end
};

world::Point point_of_first_task(const EventList& events);

}  // namespace halfdone
