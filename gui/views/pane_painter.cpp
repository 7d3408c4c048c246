#include "gui/views/pane_painter.hpp"

#include <QLocale>
#include <QPainterPath>

#include "gui/models/wording.hpp"
#include "gui/views/theme.hpp"
#include "replayer/analysis/text.hpp"

namespace halfdone::gui {
namespace {

constexpr double kRoomForCount = 64;

void write(QPainter& painter, const QRectF& area, const QString& text, const QColor& colour,
           Qt::TextElideMode elide = Qt::ElideRight) {
  if (area.width() > 16) {
    painter.setPen(colour);
    painter.drawText(area, Qt::AlignVCenter | Qt::TextSingleLine,
                     painter.fontMetrics().elidedText(text, elide, static_cast<int>(area.width())));
  }
}

class PanePainter {
 public:
  PanePainter(QPainter& painter, const Session& session, const Pane& pane, const DrawList& list)
      : painter_(painter),
        session_(session),
        track_(*session.scene()->tracks[pane.side]),
        run_(track_.lanes),
        pane_(pane),
        plot_(pane.plot),
        list_(list) {}

  void paint() {
    const QFont normal = painter_.font();
    paint_title();
    painter_.setClipRect(QRectF(0, plot_.top(), plot_.right(), plot_.height()));
    paint_names();
    QFont small = normal;
    small.setPointSizeF(normal.pointSizeF() * 0.92);
    painter_.setFont(small);
    painter_.setClipRect(plot_.adjusted(0, -pane_.row_height, 0, 0));
    paint_ruler();
    painter_.setClipRect(plot_);
    paint_spans();
    painter_.setRenderHint(QPainter::Antialiasing);
    paint_arrows();
    paint_glyphs();
    paint_story();
    painter_.setRenderHint(QPainter::Antialiasing, false);
    painter_.setClipping(false);
    painter_.setFont(normal);
  }

 private:
  [[nodiscard]] const Lane& lane_of(int row) const {
    return run_.lanes[pane_.rows->rows[row].lane];
  }
  [[nodiscard]] QRectF band(int row, double left, double right, double height) const {
    return {left, std::round(pane_.y_of(row) - (height / 2)), right - left, height};
  }
  [[nodiscard]] static QColor colour_of(const Lane& lane) {
    return lane.sort == LaneSort::task ? theme().of_task(lane.id) : theme().faint;
  }
  [[nodiscard]] QColor colour_of(const Point& point) const {
    if (point.mark == Mark::failure || point.mark == Mark::hang) {
      return theme().leak;
    }
    if (point.mark == Mark::cancel || point.mark == Mark::inject || point.mark == Mark::timeout) {
      return theme().cancel;
    }
    return colour_of(run_.lanes[point.actor() != kNone ? point.actor() : LaneId{point.lane}]);
  }

  void paint_title() {
    const QRectF area(0, plot_.top() - pane_.row_height, plot_.right(), pane_.row_height);
    painter_.fillRect(area, theme().panel);
    painter_.fillRect(QRectF(0, area.top(), area.width(), 1), theme().line);
    const QFont normal = painter_.font();
    QFont bold = normal;
    bold.setBold(true);
    painter_.setFont(bold);
    const QString title = track_.run().injection ? "Injected run" : "Baseline";
    const double width = painter_.fontMetrics().horizontalAdvance(title) + 14;
    write(painter_, {6, area.top(), width, area.height()}, title, theme().ink);
    painter_.setFont(normal);
    const Ending& ending = track_.names.process().ending;
    const bool passed = ending.is_success();
    write(painter_, {width, area.top(), plot_.left() - width, area.height()},
          passed                              ? "passed"
          : ending.how == Ending::How::exited ? "failed"
                                              : shown(describe_ending(ending)),
          passed ? theme().faint : theme().leak);
  }

  void paint_names() {
    constexpr std::array kSorts{"", "stream", "file", "object", "call", "", ""};
    const Selection& selection = session_.selection();
    const int selected = selection.side == pane_.side && selection.slot != kNone
                             ? pane_.rows->row_of(run_.points[selection.slot].lane)
                             : -1;
    for (int row = pane_.first_row(); row < pane_.end_row(); ++row) {
      const Rows::Row& entry = pane_.rows->rows[row];
      const Lane& lane = lane_of(row);
      if (row % 2 == 1 || row == selected) {
        painter_.fillRect(band(row, 0, plot_.right(), pane_.row_height),
                          row == selected ? theme().tint(theme().accent, 0.08F) : theme().stripe);
      }
      const double left = 4 + (kIndent * std::min(entry.depth, 6));
      if (entry.has_children) {
        painter_.setPen(theme().faint);
        painter_.drawText(band(row, left, left + kIndent, pane_.row_height), Qt::AlignCenter,
                          entry.is_collapsed ? "▸" : "▾");
      }
      const QString sort = lane.sort == LaneSort::task
                               ? QString("task %1").arg(lane.id)
                               : kSorts.at(static_cast<std::size_t>(lane.sort));
      const QString name = shown_briefly(lane.name);
      const double sort_left = plot_.left() - 6 - painter_.fontMetrics().horizontalAdvance(sort);
      const bool has_room =
          left + kIndent + painter_.fontMetrics().horizontalAdvance(name) + 8 < sort_left;
      write(painter_, band(row, left + kIndent + 2, plot_.left() - 2, pane_.row_height), name,
            lane.sort == LaneSort::task ? colour_of(lane) : theme().ink, Qt::ElideMiddle);
      if (has_room) {
        painter_.setPen(theme().faint);
        painter_.drawText(band(row, sort_left, plot_.left(), pane_.row_height), Qt::AlignVCenter,
                          sort);
      }
    }
    if (pane_.rows->left_out > 0) {
      write(painter_, band(pane_.rows->count(), 6 + kIndent, plot_.left(), pane_.row_height),
            shown(count_of(pane_.rows->left_out, "more lane") + " (L)"), theme().accent);
    }
    painter_.fillRect(QRectF(plot_.left() - 1, plot_.top(), 1, plot_.height()), theme().line);
  }

  void paint_ruler() {
    const double top = plot_.top() - pane_.row_height;
    for (const DrawList::Stretch& tick : list_.ticks) {
      painter_.fillRect(QRectF(tick.left, top + 4, 1, pane_.row_height - 4), theme().line);
      const double end = tick.left + painter_.fontMetrics().horizontalAdvance(tick.label);
      const auto is_on_fold = [&](const DrawList::Stretch& fold) {
        return fold.right - fold.left > kRoomForCount / 2 && fold.right + 12 > tick.left &&
               fold.left - 12 < end;
      };
      if (std::ranges::none_of(list_.folds, is_on_fold) &&
          std::ranges::none_of(list_.badges, [&](const DrawList::Badge& badge) {
            return badge.at.x() > tick.left - 24 && badge.at.x() < end + 12;
          })) {
        write(painter_, {tick.left + 4, top, 126, pane_.row_height}, tick.label, theme().faint);
      }
    }
    for (const DrawList::Stretch& fold : list_.folds) {
      const QRectF area(fold.left, plot_.top(), std::max(1.0, fold.right - fold.left),
                        plot_.height());
      painter_.fillRect(
          area, area.width() > 6 ? QBrush(theme().line, Qt::BDiagPattern) : QBrush(theme().line));
      if (const double width = painter_.fontMetrics().horizontalAdvance("idle " + fold.label) + 6;
          width < 1.5 * area.width()) {
        const QRectF label(area.center().x() - (width / 2), top + 1, width, pane_.row_height - 1);
        painter_.fillRect(label, theme().panel);
        write(painter_, label.adjusted(3, 0, 3, 0), "idle " + fold.label, theme().ink);
      }
    }
    for (const DrawList::Stretch& part : list_.unloaded) {
      if (part.right > part.left) {
        painter_.setPen(theme().faint);
        painter_.drawText(QRectF(part.left, plot_.top(), part.right - part.left, plot_.height()),
                          Qt::AlignCenter, "loading…");
      }
    }
    if (list_.landing) {
      painter_.fillRect(QRectF(std::round(*list_.landing) - 1, top, 2, plot_.bottom() - top),
                        theme().tint(theme().cancel, 0.8F));
    }
    if (list_.cursor && list_.cursor != list_.landing) {
      painter_.fillRect(QRectF(*list_.cursor, top, 1, plot_.bottom() - top),
                        theme().tint(theme().accent, 0.6F));
    }
  }

  // Running is tall and solid, and suspended low and pale.
  void paint_spans() {
    const double tall = pane_.row_height - 6;
    for (const DrawList::Bar& bar : list_.bars) {
      const Lane& lane = lane_of(bar.row);
      const bool runs = bar.activity == Activity::running;
      const bool is_resource = lane.sort != LaneSort::task && lane.sort != LaneSort::thread;
      if (is_resource) {
        painter_.fillRect(band(bar.row, bar.left, bar.right, runs ? tall - 2 : 1),
                          runs ? theme().tint(theme().faint, 0.25F) : theme().line);
      } else {
        painter_.fillRect(
            band(bar.row, bar.left, std::max(bar.right, bar.left + 1), runs ? tall : tall - 4),
            runs ? theme().tint(colour_of(lane), 0.8F) : theme().tint(colour_of(lane), 0.16F));
      }
      if (!bar.label.isEmpty()) {
        write(painter_,
              band(bar.row, std::max(bar.left, plot_.left()) + 9,
                   std::min(bar.right, plot_.right()) - 5, pane_.row_height),
              bar.label, theme().ink);
      }
    }
    for (const DrawList::Block& block : list_.blocks) {
      const QRectF area =
          band(block.row, block.left, std::max(block.right, block.left + 1.5), tall);
      painter_.fillRect(area, theme().tint(colour_of(lane_of(block.row)),
                                           area.width() > kRoomForCount ? 0.45F : 0.8F));
      if (area.width() > kRoomForCount) {
        write(painter_, area.adjusted(5, 0, 0, 0),
              QLocale(QLocale::English).toString(qulonglong{block.count}) + " events", theme().ink);
      }
    }
  }

  void paint_arrows() {
    for (const DrawList::Arrow& arrow : list_.arrows) {
      const QPointF gap(0, (arrow.to.y() > arrow.from.y() ? 1 : -1) * ((pane_.row_height / 2) - 5));
      const QPen pen = arrow.sort ? pen_for(*arrow.sort) : QPen(theme().line, 1);
      // Only what can be seen is stroked, since a dashed line costs by its length.
      const auto inside = [&](QPointF point) {
        return QPointF(point.x(), std::clamp(point.y(), plot_.top() - 20, plot_.bottom() + 20));
      };
      painter_.setPen(pen);
      painter_.drawLine(inside(arrow.from + gap), inside(arrow.to - gap));
      if (arrow.sort) {
        draw_arrow_head(painter_, arrow.to - gap, inside(arrow.from + gap), pen.color(), 6);
      }
    }
  }

  void paint_glyphs() {
    for (const DrawList::Glyph& glyph : list_.glyphs) {
      const Point& point = run_.points[glyph.slot];
      const QPointF centre(glyph.x, pane_.y_of(glyph.row));
      const bool beside = glyph.is_boundary && point.moves_bytes();
      if (!glyph.label.isEmpty()) {
        const double left = glyph.x + 11;
        const double width =
            std::min<double>(painter_.fontMetrics().horizontalAdvance(glyph.label) + 2,
                             std::min(glyph.room - 18, plot_.right() - left));
        if (width > 16 && lane_of(glyph.row).sort != LaneSort::task) {
          painter_.fillRect(band(glyph.row, left - 1, left + width, 3),
                            glyph.row % 2 == 1 ? theme().stripe : theme().paper);
        }
        const QColor colour = colour_of(point);
        write(painter_, band(glyph.row, left, left + width, pane_.row_height), glyph.label,
              colour == theme().leak || colour == theme().cancel ? colour : theme().ink);
      }
      if (glyph.is_boundary) {
        draw_boundary(painter_, centre, glyph.grade, beside);
      } else if (point.mark > Mark::suspend) {
        draw_mark(painter_, centre, point.mark, colour_of(point));
      }
    }
  }

  void paint_story() {
    for (const DrawList::Leak& leak : list_.leaks) {
      QPen pen = pen_for(ArrowSort::leak);
      pen.setStyle(leak.did_harm ? Qt::SolidLine : Qt::DashLine);
      pen.setWidthF(leak.index == session_.selection().leak ? 3.5 : pen.widthF());
      const QPainterPath path = path_of(leak, pane_.row_height);
      painter_.strokePath(path, pen);
      if (leak.did_harm) {
        draw_arrow_head(painter_, path.currentPosition() + QPointF(3, 0),
                        path.currentPosition() - QPointF(9, 0), pen.color(), 9);
      }
    }
    if (list_.selected) {
      painter_.setPen(QPen(theme().accent, 2));
      painter_.drawEllipse(*list_.selected, 9, 9);
    }
    // The numbers stand in the ruler, where they hide nothing, each tied to its place.
    painter_.setClipRect(plot_.adjusted(0, -pane_.row_height, 0, 0));
    double free_from = -kRoomForCount;
    for (const DrawList::Badge& badge : list_.badges) {
      const QColor colour = badge.sort == Beat::Sort::cancellation ? theme().cancel : theme().leak;
      const QPointF centre(
          std::abs(badge.at.x() - free_from + 16) < 16 || badge.at.x() < free_from - 16
              ? free_from
              : badge.at.x(),
          plot_.top() - (pane_.row_height / 2));
      painter_.setPen(QPen(theme().tint(colour, 0.55F), 1));
      painter_.drawPolyline(
          QPolygonF{centre, {badge.at.x(), plot_.top() + 2}, badge.at - QPointF(0, 7)});
      draw_badge(painter_, centre, badge.number, colour);
      free_from = centre.x() + 16;
    }
  }

  QPainter& painter_;
  const Session& session_;
  const Track& track_;
  const Lanes& run_;
  const Pane& pane_;
  const QRectF& plot_;
  const DrawList& list_;
};

}  // namespace

// It runs along the foot of its lane, so that it hides no label.
QPainterPath path_of(const DrawList::Leak& leak, double row_height) {
  const QPointF foot(0, (row_height / 2) - 2);
  const QPointF start = leak.from + foot;
  const QPointF end(std::max(leak.to.x() - 4, start.x() + 10), leak.to.y() + foot.y());
  const double bend = std::min(40.0, end.x() - start.x());
  QPainterPath path(leak.from + QPointF(0, 4));
  path.lineTo(start);
  path.lineTo(end.x() - bend, start.y());
  path.cubicTo({end.x() - (bend / 2), start.y()}, {end.x() - bend, end.y()}, end);
  return path;
}

void paint_pane(QPainter& painter, const Session& session, const Pane& pane, const DrawList& list) {
  PanePainter(painter, session, pane, list).paint();
}

void paint_legend(QPainter& painter, const QRectF& area) {
  painter.fillRect(area, theme().panel);
  QFont small = painter.font();
  small.setPointSizeF(small.pointSizeF() * 0.88);
  painter.setFont(small);
  QPointF at(area.left() + 8, area.center().y());
  const auto add = [&](const char* words, double width, const auto& draw) {
    const double text = painter.fontMetrics().horizontalAdvance(words);
    if (at.x() + width + text < area.right()) {
      draw(at + QPointF(width / 2, 0));
      painter.setPen(theme().faint);
      painter.drawText(QRectF(at.x() + width + 3, area.top(), text + 2, area.height()),
                       Qt::AlignVCenter, words);
    }
    at.rx() += width + text + 11;
  };
  add("running", 8, [&](QPointF centre) {
    painter.fillRect(QRectF(centre - QPointF(4, 6), QSizeF(8, 12)),
                     theme().tint(theme().of_task(1), 0.8F));
  });
  add("suspended", 14, [&](QPointF centre) {
    painter.fillRect(QRectF(centre - QPointF(7, 4), QSizeF(14, 8)),
                     theme().tint(theme().of_task(1), 0.25F));
  });
  painter.setRenderHint(QPainter::Antialiasing);
  for (const auto& [words, sort] : {std::pair("leak", ArrowSort::leak),
                                    {"cancel", ArrowSort::cancel},
                                    {"spawn", ArrowSort::spawn},
                                    {"wake", ArrowSort::wake}}) {
    add(words, 18, [&, pen = pen_for(sort)](QPointF centre) {
      painter.setPen(pen);
      painter.drawLine(centre - QPointF(9, 0), centre + QPointF(5, 0));
      draw_arrow_head(painter, centre + QPointF(9, 0), centre, pen.color(), 6);
    });
  }
  add("out", 9, [&](QPointF centre) { draw_mark(painter, centre, Mark::send, theme().faint); });
  add("in", 9, [&](QPointF centre) { draw_mark(painter, centre, Mark::receive, theme().faint); });
  add("boundary", 8, [&](QPointF centre) { draw_boundary(painter, centre, {}, false); });
  add("latent", 9, [&](QPointF centre) { draw_boundary(painter, centre, {}, true); });
  for (const Grade grade :
       {Grade::confirmed, Grade::clean, Grade::suspected, Grade::inconclusive}) {
    add(std::string(name_of(grade)).c_str(), 12,
        [&](QPointF centre) { draw_boundary(painter, centre, grade, false); });
  }
}

}  // namespace halfdone::gui
