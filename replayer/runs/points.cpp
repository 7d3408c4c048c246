#include "replayer/runs/points.hpp"

namespace halfdone {
namespace {

using world::Point;
using world::Stall;

constexpr EventIndex kInterval = 256;

void count(Point& point, EventKind kind) {
  point.inputs += is_ordered(kind) ? 1 : 0;
  point.observed += kind >= EventKind::taskStart ? 1 : 0;
}

}  // namespace

Point point_of_first_task(const EventList& events) {
  Point point;
  for (std::size_t at = 0; at < events.size() && events[at].kind != EventKind::taskStart; ++at) {
    count(point, events[at].kind);
  }
  return point;
}

Points::Points(const Timeline& baseline) : baseline_(baseline) {
  Point point;
  for (EventIndex at = 0; at < baseline.events().size(); ++at) {
    if (at % kInterval == 0) {
      marks_.push_back(point);
    }
    const Event event = baseline.events()[at];
    count(point, event.kind);
    for (std::size_t offset = 0; event.kind == EventKind::poll && offset < event.data.size();
         offset += sizeof(Readiness)) {
      Readiness answer{};
      event.data.copy(probe::bytes_of(answer).data(), sizeof answer, offset);
      if ((answer.events & POLLIN) != 0 && (answer.events & (POLLRDHUP | POLLHUP)) != 0) {
        first_ends_.try_emplace(answer.resource, at);
      }
    }
  }
}

Point Points::before(const world::Trigger& trigger, EventIndex position) const {
  return before(std::min(
      {event_of(trigger.anchor), event_of(trigger.gate), event_of(trigger.stall, position)}));
}

Point Points::before(EventIndex event) const {
  const EventIndex first = baseline_.tasks.begin()->second.started();
  const EventIndex end = event >= baseline_.events().size() ? first : std::max(event, first);
  Point point = marks_[end / kInterval];
  for (EventIndex at = end - (end % kInterval); at < end; ++at) {
    count(point, baseline_.events()[at].kind);
  }
  return point;
}

// A place that the baseline lacks may come at any time.
EventIndex Points::event_of(const world::Place& place) const {
  const TaskLife* task = baseline_.task_with_lineage(place.task);
  if (task == nullptr) {
    return place.task == 0 ? kNoEvent : 0;
  }
  const auto wait = std::ranges::find_if(task->suspensions, [&](const Suspension& one) {
    return one.site == place.site && one.occurrence == place.occurrence;
  });
  return wait != task->suspensions.end() ? wait->at : task->started();
}

EventIndex Points::event_of(const Stall& stall, EventIndex position) const {
  if (stall.of == Stall::Of::nothing || stall.of == Stall::Of::task) {
    return kNoEvent;
  }
  const auto found = baseline_.resources.find(stall.resource);
  if (stall.of == Stall::Of::sleep || found == baseline_.resources.end()) {
    return stall.of == Stall::Of::sleep ? position : 0;
  }
  // The last transfer that leaves some of the bytes that are let pass still to come.
  const ResourceLife& life = found->second;
  EventIndex last = life.opened == kNoEvent ? 0 : life.opened;
  std::uint64_t moved = 0;
  for (const Movement& movement : life.movements) {
    if (stall.of == (movement.outgoing ? Stall::Of::send : Stall::Of::receive)) {
      if (moved += movement.size; moved >= stall.offset) {
        break;
      }
      last = movement.at;
    }
  }
  const auto end = first_ends_.find(stall.resource);
  return end != first_ends_.end() ? std::min(last, end->second) : last;
}

}  // namespace halfdone
