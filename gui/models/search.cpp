#include "gui/models/search.hpp"

#include "gui/models/wording.hpp"
#include "replayer/analysis/text.hpp"
#include "replayer/explore/boundaries.hpp"
#include "replayer/report/report.hpp"

namespace halfdone::gui {
namespace {

class Searcher {
 public:
  Searcher(const Scene& scene, Side side, QString text)
      : scene_(scene),
        track_(*scene.tracks[side]),
        events_(track_.new_cache()),
        text_(std::move(text)) {}

  Slot find(Slot first, Slot end, const Stop& stop) {
    for (Slot slot = first; slot < end && !*stop; ++slot) {
      if (matches(slot)) {
        return slot;
      }
    }
    return kNone;
  }

 private:
  [[nodiscard]] bool is_in(std::string_view bytes) const {
    return QString::fromUtf8(QByteArrayView(bytes)).contains(text_, Qt::CaseInsensitive);
  }

  bool is_in_stack(StackId stack) {
    const auto [known, is_new] = stacks_.try_emplace(stack);
    if (is_new) {
      known->second = std::ranges::any_of(track_.names.frames(stack), [&](const Frame& frame) {
        return is_in(describe_place(frame, scene_.recording->directory())) ||
               is_in(frame.function) || is_in(source_line(scene_.recording->sources, frame));
      });
    }
    return known->second;
  }

  bool matches(Slot slot) {
    const Point& point = track_.lanes.points[slot];
    const Lane& lane = track_.lanes.lanes[point.lane];
    if (lane.slots.front() == slot && is_in(lane.name)) {
      return true;
    }
    if (point.mark == Mark::suspend) {
      return is_in_stack(point.ref);
    }
    return (point.mark == Mark::failure || point.mark > Mark::cancel) &&
           is_in(events_[point.event].data);
  }

  const Scene& scene_;
  const Track& track_;
  EventCache events_;
  QString text_;
  std::unordered_map<StackId, bool> stacks_;
};

const Boundary* boundary_with_id(const Scene& scene, std::string_view id) {
  if (const Tried* tried = scene.recording->tried_by_id(id);
      tried != nullptr && tried->boundary->process == scene.process()) {
    return tried->boundary;
  }
  if (const auto& inspection = scene.tracks[kBaseline]->inspection) {
    const auto found = std::ranges::find(inspection->boundaries, boundary_of(id), &Boundary::id);
    return found != inspection->boundaries.end() ? &*found : nullptr;
  }
  return nullptr;
}

}  // namespace

Match find_next(const Scene& scene, Match from, const QString& text, const Stop& stop) {
  const Boundary* boundary = boundary_with_id(scene, text.trimmed().toLower().toStdString());
  if (boundary != nullptr && scene.tracks[kBaseline]->holds(boundary->event)) {
    return {kBaseline, scene.lanes(kBaseline).slot_of(boundary->event)};
  }
  const Side other = from.side == kBaseline ? kInjected : kBaseline;
  const Slot next = from.slot + 1;  // kNone wraps to the start
  for (const auto& [side, first, end] :
       {std::tuple(from.side, next, kNone), std::tuple(other, Slot{0}, kNone),
        std::tuple(from.side, Slot{0}, next)}) {
    const Slot found =
        scene.has(side)
            ? Searcher(scene, side, text)
                  .find(first, std::min<std::size_t>(end, scene.lanes(side).points.size()), stop)
            : kNone;
    if (found != kNone) {
      return {side, found};
    }
  }
  return {};
}

}  // namespace halfdone::gui
