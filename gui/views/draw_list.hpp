#pragma once

#include <QRectF>
#include <QString>

#include "gui/models/rows.hpp"
#include "gui/models/session.hpp"
#include "gui/views/symbols.hpp"

namespace halfdone::gui {

// Where one run is drawn.
struct Pane {
  Side side = kBaseline;
  const Rows* rows = nullptr;
  QRectF plot;  // right of the names, and under the ruler
  double row_height = 0;
  double scroll = 0;

  [[nodiscard]] double y_of(int row) const {
    return plot.top() + ((row + 0.5) * row_height) - scroll;
  }
  [[nodiscard]] int row_at(double y) const {
    return static_cast<int>((y - plot.top() + scroll) / row_height);
  }
  [[nodiscard]] int first_row() const { return row_at(plot.top()); }
  [[nodiscard]] int end_row() const { return std::min(rows->count(), row_at(plot.bottom()) + 1); }
};

// What is to be drawn in one pane. Its size, and the time to make it, depend on the pane's size and
// not on the run's.
struct DrawList {
  struct Bar {
    int row;
    double left;
    double right;
    Activity activity;
    Slot slot;  // that it begins at
    QString label;
  };
  // Points too close to tell apart.
  struct Block {
    int row;
    double left;
    double right;
    Slot first;
    Slot last;
    std::size_t count;
  };
  struct Glyph {
    int row;
    double x;
    Slot slot;
    double room;  // before the next on its row
    bool is_boundary = false;
    std::optional<Grade> grade;
    QString label;
  };
  struct Arrow {
    QPointF from;
    QPointF to;
    std::optional<ArrowSort> sort;  // or else only a thread from a task to what it did
  };
  struct Leak {
    QPointF from;
    QPointF to;
    int index;
    bool did_harm;
  };
  struct Badge {
    QPointF at;
    int number;
    Beat::Sort sort;
  };
  struct Stretch {
    double left;
    double right;
    QString label;
  };

  DrawList(const Session& session, const Pane& pane);

  std::vector<Bar> bars;
  std::vector<Block> blocks;
  std::vector<Glyph> glyphs;
  std::vector<Arrow> arrows;
  std::vector<Leak> leaks;
  std::vector<Badge> badges;
  std::vector<Stretch> ticks;
  std::vector<Stretch> folds;
  std::vector<Stretch> unloaded;
  std::optional<double> landing;
  std::optional<QPointF> selected;
  std::optional<double> cursor;
};

}  // namespace halfdone::gui
