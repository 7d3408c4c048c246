#include "gui/views/timeline_view.hpp"

#include <QApplication>
#include <QPainterPath>
#include <QToolTip>
#include <QWheelEvent>
#include <cmath>

#include "gui/models/wording.hpp"
#include "gui/views/pane_painter.hpp"
#include "gui/views/theme.hpp"

namespace halfdone::gui {
namespace {

constexpr double kReach = 8;
constexpr double kZoomOfNotch = 1.25;
constexpr double kNotch = 120;

}  // namespace

TimelineView::TimelineView(Session& session, QWidget* parent) : QWidget(parent), session_(session) {
  setFocusPolicy(Qt::StrongFocus);
  setAttribute(Qt::WA_OpaquePaintEvent);
  setAccessibleName("Timeline");
  setMinimumSize(360, 160);
  for (QScrollBar*& bar : scroll_bars_) {
    bar = new QScrollBar(Qt::Vertical, this);
    bar->hide();
    connect(bar, &QScrollBar::valueChanged, this, qOverload<>(&QWidget::update));
  }
  connect(&session, &Session::scene_changed, this, &TimelineView::take_scene);
  connect(&session, &Session::selection_changed, this, &TimelineView::reveal_selection);
  connect(&session, &Session::view_changed, this, qOverload<>(&QWidget::update));
  connect(&session, &Session::loading_changed, this, qOverload<>(&QWidget::update));
}

// Each run gets the height that its rows need, as far as the other leaves it.
Pane TimelineView::pane(Side side) const {
  const double row = fontMetrics().height() + 7;
  const double room = height() - row;
  const auto wanted = [&](Side each) {
    return (rows_[each].count() + 1 + (rows_[each].left_out > 0 ? 1 : 0)) * row + 3;
  };
  const double split =
      !session_.scene()->has(kInjected)
          ? room
          : std::round(std::min(wanted(kBaseline),
                                std::max(room - wanted(kInjected),
                                         std::min(room / 2, std::max(4.5 * row, room * 0.4)))));
  const double names = std::round(std::clamp(width() * 0.19, 9 * row / 1.4, 13 * row));
  const double right = width() - (scroll_bars_[0]->isHidden() && scroll_bars_[1]->isHidden()
                                      ? 0
                                      : scroll_bars_[0]->sizeHint().width());
  return {side, &rows_[side],
          QRectF(QPointF(names, (side == kBaseline ? 0 : split) + row),
                 QPointF(right, side == kBaseline ? split : room)),
          row, static_cast<double>(scroll_bars_[side]->value())};
}

Side TimelineView::side_at(double y) const {
  return y > pane(kBaseline).plot.bottom() ? session_.scene()->main_side() : kBaseline;
}

QPoint TimelineView::place_of(Side side, Slot slot) const {
  const Pane own = pane(side);
  const Range& view = session_.view();
  return QPointF(
             own.plot.left() + (own.plot.width() * (session_.position(side, slot) - view.first) /
                                (view.last - view.first)),
             own.y_of(rows_[side].row_of(session_.scene()->lanes(side).points[slot].lane)))
      .toPoint();
}

void TimelineView::take_scene(bool same_story) {
  if (!same_story) {
    collapsed_.clear();
    all_lanes_ = session_.scene() == nullptr || session_.scene()->involved[kInjected].empty();
    for (QScrollBar* bar : scroll_bars_) {
      bar->setValue(0);
    }
  }
  rebuild_rows();
}

void TimelineView::show_all_lanes(bool all) {
  all_lanes_ = all || session_.scene() == nullptr || session_.scene()->involved[kInjected].empty();
  rebuild_rows();
}

void TimelineView::rebuild_rows() {
  const Scene* scene = session_.scene();
  for (const Side side : {kBaseline, kInjected}) {
    rows_[side] =
        scene != nullptr && scene->has(side)
            ? Rows(scene->lanes(side), all_lanes_ ? nullptr : &scene->involved[side], collapsed_)
            : Rows();
  }
  place_scroll_bars();
  update();
  Q_EMIT lanes_changed();
}

void TimelineView::place_scroll_bars() {
  for (const Side side : {kBaseline, kInjected}) {
    QScrollBar& bar = *scroll_bars_[side];
    if (session_.scene() == nullptr || !session_.scene()->has(side)) {
      bar.hide();
      continue;
    }
    const Pane own = pane(side);
    const double rows = rows_[side].count() + (rows_[side].left_out > 0 ? 1 : 0);
    bar.setRange(0, std::max(0, static_cast<int>((rows * own.row_height) - own.plot.height())));
    bar.setPageStep(static_cast<int>(own.plot.height()));
    bar.setSingleStep(static_cast<int>(own.row_height));
    bar.setGeometry(width() - bar.sizeHint().width(), static_cast<int>(own.plot.top()),
                    bar.sizeHint().width(), static_cast<int>(own.plot.height()));
    bar.setVisible(bar.maximum() > 0);
  }
}

void TimelineView::reveal_selection() {
  update();
  const Selection& selection = session_.selection();
  if (selection.slot == kNone) {
    return;
  }
  const LaneId lane = session_.scene()->lanes(selection.side).points[selection.slot].lane;
  if (rows_[selection.side].row_of(lane) < 0) {
    show_all_lanes(true);
  }
  const Pane own = pane(selection.side);
  const double top = rows_[selection.side].row_of(lane) * own.row_height;
  QScrollBar& bar = *scroll_bars_[selection.side];
  bar.setValue(static_cast<int>(
      std::min(top, std::max(own.scroll, top + own.row_height - own.plot.height()))));
}

void TimelineView::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(rect(), theme().paper);
  const Scene* scene = session_.scene();
  if (scene == nullptr) {
    painter.setPen(theme().faint);
    painter.drawText(rect(), Qt::AlignCenter, session_.is_loading() ? "Loading…" : "");
    return;
  }
  for (const Side side : {kBaseline, kInjected}) {
    if (scene->has(side)) {
      const Pane own = pane(side);
      paint_pane(painter, session_, own, DrawList(session_, own));
    }
  }
  const double foot = pane(scene->main_side()).plot.bottom();
  paint_legend(painter, QRectF(0, foot, width(), height() - foot));
  if (hasFocus() && window()->testAttribute(Qt::WA_KeyboardFocusChange)) {
    painter.setPen(theme().accent);
    painter.drawRect(rect());
  }
  Q_EMIT painted();
}

void TimelineView::resizeEvent(QResizeEvent* /*event*/) {
  place_scroll_bars();
  reveal_selection();
}

TimelineView::Hit TimelineView::hit_at(QPointF point) const {
  Hit hit{side_at(point.y())};
  const Pane own = pane(hit.side);
  if (point.y() < own.plot.top() || point.y() > own.plot.bottom()) {
    return hit;
  }
  hit.row = own.row_at(point.y());
  const DrawList list(session_, own);
  double nearest = kReach;
  for (const DrawList::Glyph& glyph : list.glyphs) {
    // A boundary wins over the resumption beside it.
    const double distance = std::abs(glyph.x - point.x()) - (glyph.is_boundary ? 1 : 0);
    if (glyph.row == hit.row && distance < nearest) {
      nearest = distance;
      hit.slot = glyph.slot;
    }
  }
  for (const DrawList::Leak& leak : list.leaks) {
    QPainterPathStroker stroker;
    stroker.setWidth(kReach);
    if (session_.scene()->leaks[leak.index].from.slot == hit.slot
            ? hit.slot != kNone
            : hit.slot == kNone &&
                  stroker.createStroke(path_of(leak, own.row_height)).contains(point)) {
      hit.leak = hit.leak < 0 ? leak.index : hit.leak;
    }
  }
  for (const DrawList::Block& block : list.blocks) {
    if (hit.slot == kNone && block.row == hit.row && point.x() > block.left - 2 &&
        point.x() < block.right + 3) {
      hit.block = block;
    }
  }
  for (const DrawList::Bar& bar : list.bars) {
    if (hit.slot == kNone && !hit.block && bar.row == hit.row && point.x() >= bar.left &&
        point.x() < bar.right) {
      hit.slot = bar.slot;
    }
  }
  return hit;
}

QString TimelineView::tooltip_of(const Hit& hit) const {
  const Scene& scene = *session_.scene();
  if (hit.leak >= 0) {
    return "leaked: " + shown(scene.account()->leaks[hit.leak].summary);
  }
  if (hit.block) {
    return QString("%1 events; click to zoom in").arg(hit.block->count);
  }
  return hit.slot != kNone ? shown(sentence_of(scene, hit.side, hit.slot)) : QString();
}

bool TimelineView::event(QEvent* event) {
  if (event->type() != QEvent::ToolTip || session_.scene() == nullptr) {
    return QWidget::event(event);
  }
  const auto& help = *static_cast<QHelpEvent*>(event);
  const Hit hit = hit_at(help.pos());
  const bool on_name = help.pos().x() < pane(hit.side).plot.left();
  const QString text =
      !on_name ? tooltip_of(hit)
      : hit.row >= 0 && hit.row < rows_[hit.side].count()
          ? shown(title_of(
                session_.scene()->lanes(hit.side).lanes[rows_[hit.side].rows[hit.row].lane]))
          : QString();
  QToolTip::showText(help.globalPos(), text.isEmpty() ? text : as_tooltip(text), this);
  return true;
}

void TimelineView::wheelEvent(QWheelEvent* event) {
  if (session_.scene() == nullptr) {
    return;
  }
  const Pane own = pane(side_at(event->position().y()));
  const QPointF notches = QPointF(event->angleDelta()) / kNotch;
  if (event->position().x() < own.plot.left() || event->modifiers().testFlag(Qt::ShiftModifier)) {
    scroll_bars_[own.side]->setValue(
        static_cast<int>(own.scroll - (3 * own.row_height * notches.y())));
  } else if (std::abs(notches.x()) > std::abs(notches.y())) {
    session_.pan(-notches.x() / 10);
  } else {
    session_.zoom(std::pow(kZoomOfNotch, notches.y()),
                  (event->position().x() - own.plot.left()) / own.plot.width());
  }
}

void TimelineView::mousePressEvent(QMouseEvent* event) {
  if (session_.scene() == nullptr) {
    return;
  }
  const Side side = side_at(event->position().y());
  if (event->button() == Qt::LeftButton || event->button() == Qt::MiddleButton) {
    drag_ = {event->position(), session_.view(), side, scroll_bars_[side]->value()};
  } else if (event->button() == Qt::RightButton) {
    session_.select(side, hit_at(event->position()).slot);
  } else {
    session_.go(event->button() == Qt::BackButton ? -1 : 1);
  }
}

void TimelineView::mouseMoveEvent(QMouseEvent* event) {
  const QPointF moved = drag_ ? event->position() - drag_->from : QPointF();
  if (drag_ && session_.scene() != nullptr &&
      (drag_->has_moved || moved.manhattanLength() > QApplication::startDragDistance() / 2.0)) {
    drag_->has_moved = true;
    setCursor(Qt::ClosedHandCursor);
    const double shift =
        -moved.x() * (drag_->view.last - drag_->view.first) / pane(kBaseline).plot.width();
    session_.set_view({drag_->view.first + shift, drag_->view.last + shift});
    scroll_bars_[drag_->side]->setValue(drag_->scroll - static_cast<int>(moved.y()));
  }
}

void TimelineView::mouseReleaseEvent(QMouseEvent* event) {
  unsetCursor();
  const std::optional<Drag> drag = std::exchange(drag_, {});
  if (drag && !drag->has_moved && session_.scene() != nullptr &&
      event->button() == Qt::LeftButton) {
    click(event->position());
  }
}

void TimelineView::mouseDoubleClickEvent(QMouseEvent* event) {
  const QRectF plot = session_.scene() != nullptr ? pane(kBaseline).plot : QRectF();
  if (event->button() == Qt::LeftButton && plot.isValid() && event->position().x() > plot.left()) {
    session_.zoom(2, (event->position().x() - plot.left()) / plot.width());
  } else {
    mousePressEvent(event);
  }
}

void TimelineView::click(QPointF point) {
  const Hit hit = hit_at(point);
  if (point.x() < pane(hit.side).plot.left()) {
    hit.row == rows_[hit.side].count() ? show_all_lanes(true) : toggle_row(hit.side, hit.row);
  } else if (hit.leak >= 0) {
    session_.select_leak(hit.leak);
  } else if (hit.block) {
    session_.select(hit.side, hit.block->first);
    const Range block{session_.position(hit.side, hit.block->first),
                      session_.position(hit.side, hit.block->last)};
    const double width = session_.view().last - session_.view().first;
    const double at = session_.view().first + (width * (point.x() - pane(hit.side).plot.left()) /
                                               pane(hit.side).plot.width());
    const double half = std::clamp(block.last - block.first, std::min(15.0, width / 8), width / 8);
    const double middle = block.last - block.first < 2 * half ? (block.first + block.last) / 2 : at;
    session_.set_view({middle - half, middle + half});
  } else {
    session_.select(hit.side, hit.slot);
  }
}

// A lane with no children goes to its first point in view, or else its last before.
void TimelineView::toggle_row(Side side, int row) {
  if (row < 0 || row >= rows_[side].count()) {
    return;
  }
  const Lanes& run = session_.scene()->lanes(side);
  const Lane& lane = run.lanes[rows_[side].rows[row].lane];
  if (rows_[side].rows[row].has_children) {
    if (collapsed_.erase(lane.key) == 0) {
      collapsed_.insert(lane.key);
    }
    rebuild_rows();
  } else if (!lane.slots.empty()) {
    const auto later = run.slots_from(
        rows_[side].rows[row].lane,
        static_cast<Slot>(std::max(0.0, std::ceil(session_.slot_at(side, session_.view().first)))));
    session_.select(side, later.empty() ? lane.slots.back() : later.front());
  }
}

void TimelineView::keyPressEvent(QKeyEvent* event) {
  const Selection& selection = session_.selection();
  const int key = session_.scene() != nullptr ? event->key() : 0;
  if (key == Qt::Key_Left || key == Qt::Key_Right) {
    move_along_lane(key == Qt::Key_Left ? -1 : 1);
  } else if (key == Qt::Key_Up || key == Qt::Key_Down) {
    move_across_lanes(key == Qt::Key_Up ? -1 : 1);
  } else if (key == Qt::Key_PageUp || key == Qt::Key_PageDown) {
    const Pane own = pane(selection.side);
    move_across_lanes((key == Qt::Key_PageUp ? -1 : 1) *
                      std::max(1, own.end_row() - own.first_row() - 1));
  } else if (key == Qt::Key_Space && selection.slot != kNone) {
    toggle_row(selection.side,
               rows_[selection.side].row_of(
                   session_.scene()->lanes(selection.side).points[selection.slot].lane));
  } else {
    QWidget::keyPressEvent(event);
  }
}

void TimelineView::move_along_lane(int direction) {
  const Selection& selection = session_.selection();
  if (selection.slot == kNone) {
    move_across_lanes(1);
    return;
  }
  const Lanes& run = session_.scene()->lanes(selection.side);
  const std::vector<Slot>& slots = run.lanes[run.points[selection.slot].lane].slots;
  const auto next = (std::ranges::lower_bound(slots, selection.slot) - slots.begin()) + direction;
  session_.select(selection.side, next >= 0 && next < std::ssize(slots) ? slots[next] : kNone);
}

// The rows of both runs make one column.
void TimelineView::move_across_lanes(int rows) {
  const Selection& selection = session_.selection();
  const int upper = rows_[kBaseline].count();
  const int count = upper + rows_[kInjected].count();
  const bool has_selection = selection.slot != kNone;
  const int from = !has_selection
                       ? -1
                       : rows_[selection.side].row_of(
                             session_.scene()->lanes(selection.side).points[selection.slot].lane) +
                             (selection.side == kInjected ? upper : 0);
  const double at =
      has_selection ? session_.position(selection.side, selection.slot) : session_.view().first;
  for (int row = std::max(0, std::min(from + rows, count - 1)); row >= 0 && row < count;
       row += rows < 0 ? -1 : 1) {
    const Side side = row < upper ? kBaseline : kInjected;
    const std::vector<Slot>& slots =
        session_.scene()
            ->lanes(side)
            .lanes[rows_[side].rows[row < upper ? row : row - upper].lane]
            .slots;
    if (!slots.empty()) {
      const double slot = session_.slot_at(side, at);
      const auto after =
          std::ranges::lower_bound(slots, slot, {}, [](Slot each) -> double { return each; });
      const bool before_is_nearer =
          after == slots.end() ||
          (after != slots.begin() && slot - *std::prev(after) < *after - slot);
      session_.select(side, before_is_nearer ? *std::prev(after) : *after);
      return;
    }
  }
}

}  // namespace halfdone::gui
