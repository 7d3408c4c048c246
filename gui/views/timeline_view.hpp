#pragma once

#include <QScrollBar>
#include <QWidget>

#include "gui/views/draw_list.hpp"

namespace halfdone::gui {

// The baseline above the injected run. It turns the pointer and the keys into changes of the
// session.
class TimelineView : public QWidget {
  Q_OBJECT

 public:
  explicit TimelineView(Session& session, QWidget* parent = nullptr);

  [[nodiscard]] bool shows_all_lanes() const { return all_lanes_; }
  void show_all_lanes(bool all);

  // Where a point is drawn now.
  [[nodiscard]] QPoint place_of(Side side, Slot slot) const;
  [[nodiscard]] Pane pane(Side side) const;

 Q_SIGNALS:
  void lanes_changed();
  // With the scene's runs in it.
  void painted();

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  struct Hit {
    Side side = kBaseline;
    int row = -1;
    Slot slot = kNone;
    int leak = -1;
    std::optional<DrawList::Block> block;
  };
  struct Drag {
    QPointF from;
    Range view;
    Side side;
    int scroll;
    bool has_moved = false;
  };

  [[nodiscard]] Side side_at(double y) const;
  [[nodiscard]] Hit hit_at(QPointF point) const;
  [[nodiscard]] QString tooltip_of(const Hit& hit) const;
  void click(QPointF point);
  void take_scene(bool same_story);
  void rebuild_rows();
  void place_scroll_bars();
  void reveal_selection();
  void toggle_row(Side side, int row);
  void move_along_lane(int direction);
  void move_across_lanes(int rows);

  Session& session_;
  std::array<Rows, 2> rows_;
  std::array<QScrollBar*, 2> scroll_bars_{};
  Rows::Collapsed collapsed_;
  bool all_lanes_ = true;
  std::optional<Drag> drag_;
};

}  // namespace halfdone::gui
