#include "gui/models/track.hpp"

#include <fmt/core.h>

#include "replayer/explore/boundaries.hpp"

namespace halfdone::gui {
namespace {

constexpr std::size_t kMostBlocks = 6;
constexpr EventIndex kNear = 5000;

std::shared_ptr<const RecordedRun> outline_of(const std::shared_ptr<const Recording>& recording,
                                              RunId run, ProcessId process) {
  auto outline =
      run == 0 ? std::shared_ptr<const RecordedRun>(recording, &recording->baseline)
               : std::make_shared<const RecordedRun>(RecordedRun::outline(recording->reader, run));
  if (!outline->processes.contains(process)) {
    throw std::runtime_error(
        fmt::format("the recording ends before process {} of its run {}", process, run));
  }
  return outline;
}

RecordedRun& with_events(RecordedRun& run, const Reader& reader, ProcessId process) {
  reader.for_each_block(run.run.id, process,
                        [&](const EventList& block) { run.take(process, block); });
  return run;
}

}  // namespace

Event EventCache::operator[](EventIndex index) {
  const auto holds = [&](const auto& block) {
    return index >= block.first && index - block.first < block.second.size();
  };
  if (const auto found = std::ranges::find_if(blocks_, holds); found != blocks_.end()) {
    blocks_.splice(blocks_.begin(), blocks_, found);
  } else {
    try {
      blocks_.push_front(reader_.block_at(run_, process_, index));
    } catch (const std::runtime_error&) {
      return {};
    }
    blocks_.resize(std::min(blocks_.size(), kMostBlocks));
  }
  return holds(blocks_.front()) ? blocks_.front().second[index - blocks_.front().first] : Event{};
}

Inspection::Inspection(const Reader& reader, RecordedRun outline, ProcessId process)
    : run(std::move(outline)),
      timeline(with_events(run, reader, process), run.processes.at(process)),
      boundaries(list_boundaries(timeline)),
      in_flight(timeline) {}

const Boundary* Inspection::boundary_at(EventIndex event) const {
  const auto found = std::ranges::lower_bound(boundaries, event, {}, &Boundary::event);
  return found != boundaries.end() && found->event == event ? &*found : nullptr;
}

Track::Track(std::shared_ptr<const Recording> recording, RunId run, ProcessId process,
             std::optional<EventIndex> near, const Stop& stop)
    : recording_(std::move(recording)),
      run_(run),
      outline_(outline_of(recording_, run, process)),
      names(*outline_, outline_->processes.at(process)),
      event_count(recording_->reader.event_count(run, process)),
      is_whole(!near || event_count <= kQuick),
      events(new_cache()),
      lanes(load(near, stop)) {
  if (is_whole && event_count <= Inspection::kMostEvents &&
      (run == 0 || names.process().ending.how == Ending::How::hung)) {
    inspection = std::make_unique<Inspection>(recording_->reader, *outline_, process);
  }
}

Lanes Track::load(std::optional<EventIndex> near, const Stop& stop) {
  first_ = is_whole ? 0 : std::min(*near - std::min(*near, kNear), event_count - (2 * kNear));
  end_ = is_whole ? event_count : first_ + (2 * kNear);
  return {names, first_, end_ - first_, [&](const auto& visit) {
            if (!is_whole) {
              EventList part;
              for (EventIndex at = first_; at < end_; ++at) {
                part.add(events[at]);
              }
              visit(part);
              return;
            }
            outline_->for_each_block(names.process().id, [&](const EventList& block) {
              if (*stop) {
                throw std::runtime_error("loading was stopped");
              }
              visit(block);
            });
          }};
}

}  // namespace halfdone::gui
