#include "gui/views/draw_list.hpp"

#include <QLocale>
#include <cmath>

#include "gui/models/wording.hpp"
#include "replayer/analysis/text.hpp"

namespace halfdone::gui {
namespace {

// All in pixels.
constexpr double kCell = 4;
constexpr double kRoomForGlyph = 6;
constexpr double kRoomForLabel = 50;
constexpr double kSlotForArrows = 4;
constexpr double kSlotForBytes = 1;
constexpr double kTickSpacing = 130;
constexpr double kOverhang = 2000;

class Layout {
 public:
  Layout(const Session& session, const Pane& pane, DrawList& list)
      : session_(session),
        scene_(*session.scene()),
        pane_(pane),
        track_(*scene_.tracks[pane.side]),
        run_(track_.lanes),
        list_(list),
        scale_(pane.plot.width() / (session.view().last - session.view().first)) {
    for (int cell = 0; cell <= static_cast<int>(pane.plot.width() / kCell) + 1; ++cell) {
      cells_.push_back(
          static_cast<Slot>(std::clamp(std::ceil(slot_at(pane.plot.left() + (cell * kCell))), 0.0,
                                       static_cast<double>(run_.points.size()))));
    }
    slot_width_ =
        pane.plot.width() / std::max(1.0, slot_at(pane.plot.right()) - slot_at(pane.plot.left()));
  }

  void lay_out() {
    if (run_.points.empty()) {
      return;
    }
    for (int row = pane_.first_row(); row < pane_.end_row(); ++row) {
      add_row(row);
    }
    if (slot_width_ >= kSlotForArrows) {
      for (Slot slot = cells_.front(); slot < cells_.back(); ++slot) {
        add_arrow(slot);
      }
    }
    add_ruler();
    add_story();
    add_worst_verdicts();
    add_selection();
  }

 private:
  [[nodiscard]] double x_of(Side side, double slot) const {
    return std::clamp(
        pane_.plot.left() + ((session_.position(side, slot) - session_.view().first) * scale_),
        pane_.plot.left() - kOverhang, pane_.plot.right() + kOverhang);
  }
  [[nodiscard]] double x_of(double slot) const { return x_of(pane_.side, slot); }
  [[nodiscard]] double slot_at(double x) const {
    return session_.slot_at(pane_.side, session_.view().first + ((x - pane_.plot.left()) / scale_));
  }
  [[nodiscard]] std::optional<QPointF> point_of(LaneId lane, Slot slot) const {
    const int row = pane_.rows->row_of(lane);
    return row >= 0 && slot != kNone ? std::optional(QPointF(x_of(slot), pane_.y_of(row)))
                                     : std::nullopt;
  }

  // One step for each cell that has points in it, however many they are.
  void add_row(int row) {
    const LaneId lane = pane_.rows->rows[row].lane;
    const std::vector<Slot>& slots = run_.lanes[lane].slots;
    auto next = std::ranges::lower_bound(slots, cells_.front());
    Slot previous = next != slots.begin() ? *std::prev(next) : kNone;
    double left = pane_.plot.left();
    auto cell = cells_.begin();
    while (next != slots.end() && *next < cells_.back()) {
      cell = std::upper_bound(cell, cells_.end(), *next);
      const auto end = std::lower_bound(next, slots.end(), *cell);
      const double x = x_of(*next);
      add_bar(row, previous, left, x,
              previous == kNone ? activity_before(*next) : run_.points[previous].activity);
      previous = *std::prev(end);
      left = x_of(previous);
      const double room = (end != slots.end() ? x_of(*end) : pane_.plot.right() + kOverhang) - left;
      const bool follows_block = !list_.blocks.empty() && list_.blocks.back().row == row &&
                                 x - list_.blocks.back().right < kCell;
      if (follows_block) {
        list_.blocks.back().right = left;
        list_.blocks.back().last = previous;
        list_.blocks.back().count += end - next;
      } else if (end - next > 1 || room < kCell) {
        list_.blocks.push_back(
            {row, x, left, *next, previous, static_cast<std::size_t>(end - next)});
      } else {
        add_glyph(row, previous, x, room);
      }
      next = end;
    }
    if (previous != kNone || next != slots.end()) {
      add_bar(row, previous, left,
              std::min(pane_.plot.right(), x_of(static_cast<double>(run_.points.size()))),
              previous != kNone ? run_.points[previous].activity : activity_before(*next));
    }
  }

  // In a part of a run, a lane may be met in the middle of its life.
  [[nodiscard]] Activity activity_before(Slot first) const {
    const Mark mark = run_.points[first].mark;
    return track_.is_whole || mark == Mark::start || mark == Mark::open ? Activity::none
                                                                        : Activity::suspended;
  }

  void add_bar(int row, Slot slot, double left, double right, Activity activity) {
    if (activity == Activity::none || right <= left) {
      return;
    }
    DrawList::Bar* last = list_.bars.empty() ? nullptr : &list_.bars.back();
    if (last != nullptr && last->row == row && last->activity == activity &&
        left - last->right < kCell && last->label.isEmpty() && right - left < kRoomForLabel) {
      last->right = right;
      return;
    }
    DrawList::Bar& bar = list_.bars.emplace_back(DrawList::Bar{row, left, right, activity, slot});
    if (slot == kNone || right - left < kRoomForLabel || activity != Activity::suspended) {
      return;
    }
    const Point& point = run_.points[slot];
    if (point.mark == Mark::suspend) {
      bar.label = shown(describe_wait(track_, *scene_.recording, point.ref));
    }
  }

  void add_glyph(int row, Slot slot, double x, double room) {
    DrawList::Glyph glyph{row, x, slot, room};
    if (pane_.side == kBaseline && scene_.boundary_at(kBaseline, slot) != kNone) {
      const Tried* tried = scene_.tried_at(slot);
      glyph.grade = tried != nullptr ? std::optional(tried->worst) : std::nullopt;
      glyph.is_boundary = slot_width_ >= kSlotForArrows || room >= 2 * kRoomForGlyph;
    }
    if (room >= kRoomForLabel && slot_width_ >= kSlotForBytes) {
      glyph.label = shown(label_of(track_, slot));
    }
    list_.glyphs.push_back(std::move(glyph));
  }

  void add_arrow(Slot slot) {
    const Point& point = run_.points[slot];
    const auto to = point_of(point.lane, slot);
    std::optional<QPointF> from;
    std::optional<ArrowSort> sort;
    if (point.mark == Mark::start) {
      from = point_of(run_.lanes[point.lane].parent, slot);
      sort = ArrowSort::spawn;
    } else if (point.mark == Mark::resume && point.ref != kNone) {
      from = point_of(run_.points[point.ref].lane, point.ref);
      sort = ArrowSort::wake;
    } else if (point.actor() != kNone &&
               run_.points[run_.slots_from(point.actor(), slot).empty()
                               ? slot
                               : run_.slots_from(point.actor(), slot).front()]
                       .mark != Mark::resume) {
      from = point_of(point.actor(), slot);
    }
    if (point.mark == Mark::cancel) {
      from = point_of(point.actor(), slot);
      sort = ArrowSort::cancel;
    }
    if (from && to && from->y() != to->y()) {
      list_.arrows.push_back({*from, *to, sort});
    }
  }

  void add_ruler() {
    const double count = static_cast<double>(run_.points.size());
    const double step = std::exp2(std::ceil(std::log2(kTickSpacing / scale_)));
    for (auto index = std::llround(std::floor(session_.view().first / step));
         static_cast<double>(index) * step < session_.view().last; ++index) {
      const double slot =
          std::round(session_.slot_at(pane_.side, static_cast<double>(index) * step));
      if (slot >= 0 && slot < count && x_of(slot) >= pane_.plot.left() &&
          (list_.ticks.empty() || x_of(slot) - list_.ticks.back().left > kTickSpacing / 2)) {
        list_.ticks.push_back({x_of(slot), 0, label_of_tick(static_cast<Slot>(slot))});
      }
    }
    const std::vector<Fold>& folds = scene_.axis.folds(pane_.side);
    for (auto fold = std::ranges::lower_bound(folds, slot_at(pane_.plot.left()), {}, &Fold::last);
         session_.is_by_time() && fold != folds.end() && x_of(fold->first) < pane_.plot.right();
         fold = std::ranges::lower_bound(fold + 1, folds.end(), slot_at(x_of(fold->first) + kCell),
                                         {}, &Fold::first)) {
      list_.folds.push_back(
          {x_of(fold->first), x_of(fold->last), shown(describe_duration(fold->length))});
    }
    if (!track_.is_whole) {
      list_.unloaded = {{pane_.plot.left(), x_of(-1)}, {x_of(count), pane_.plot.right()}};
      list_.unloaded.erase(list_.unloaded.begin(),
                           list_.unloaded.begin() + (track_.holds(0) ? 1 : 0));
    }
  }

  [[nodiscard]] QString label_of_tick(Slot slot) const {
    if (!session_.is_by_time()) {
      return "event " + QLocale(QLocale::English).toString(run_.points[slot].event);
    }
    const auto time = static_cast<double>(time_at(run_, slot));
    return time < 1e9 ? QString::number(time / 1e6, 'f', 2) + " ms"
                      : QString::number(time / 1e9, 'f', 5) + " s";
  }

  // These are drawn at every scale, and even where their lanes are out of sight.
  void add_story() {
    if (scene_.landing.slot != kNone) {
      list_.landing = x_of(scene_.main_side(), scene_.landing.slot);
    }
    if (pane_.side != kInjected) {
      return;
    }
    const auto place = [&](const Spot& spot, double otherwise) {
      QPointF point = point_of(spot.lane, spot.slot)
                          .value_or(QPointF(spot.slot != kNone ? x_of(spot.slot) : otherwise,
                                            pane_.plot.top()));
      const double margin = std::min(pane_.row_height, pane_.plot.height()) / 2;
      point.setY(std::clamp(point.y(), pane_.plot.top() + margin,
                            std::max(pane_.plot.top() + margin, pane_.plot.bottom() - margin)));
      return point;
    };
    for (int index = 0; const LeakPath& leak : scene_.leaks) {
      const bool backwards = leak.breaks_promise();
      list_.leaks.push_back({place(backwards ? leak.to : leak.from, x_of(0)),
                             place(backwards ? leak.from : leak.to, pane_.plot.right()), index++,
                             leak.did_harm});
    }
    for (int number = 1; const Beat& beat : scene_.beats) {
      if (beat.spot.slot != kNone) {
        list_.badges.push_back({place(beat.spot, 0), number, beat.sort});
      }
      ++number;
    }
  }

  void add_worst_verdicts() {
    if (pane_.side != kBaseline || slot_width_ >= kSlotForArrows) {
      return;
    }
    double free_from = pane_.plot.left();
    for (const Tried* tried : scene_.recording->harmful) {
      if (tried->boundary->process != scene_.process() || !track_.holds(tried->boundary->event)) {
        continue;
      }
      const Slot slot = run_.slot_of(tried->boundary->event);
      const int row = pane_.rows->row_of(run_.points[slot].lane);
      if (row >= pane_.first_row() && row < pane_.end_row() && x_of(slot) >= free_from &&
          x_of(slot) < pane_.plot.right()) {
        list_.glyphs.push_back({row, x_of(slot), slot, 0, true, tried->worst});
        free_from = x_of(slot) + 1;
      }
    }
  }

  void add_selection() {
    const Selection& selection = session_.selection();
    if (selection.slot == kNone) {
      return;
    }
    list_.cursor = x_of(selection.side, selection.slot);
    if (selection.side == pane_.side) {
      list_.selected = point_of(selection.leak >= 0 && selection.leak < std::ssize(scene_.leaks)
                                    ? scene_.leaks[selection.leak].from.lane
                                    : LaneId{run_.points[selection.slot].lane},
                                selection.slot);
    }
  }

  const Session& session_;
  const Scene& scene_;
  const Pane& pane_;
  const Track& track_;
  const Lanes& run_;
  DrawList& list_;
  double scale_;
  double slot_width_ = 0;
  std::vector<Slot> cells_;  // the first slot of each
};

}  // namespace

DrawList::DrawList(const Session& session, const Pane& pane) {
  Layout(session, pane, *this).lay_out();
}

}  // namespace halfdone::gui
