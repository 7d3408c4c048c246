#pragma once

#include <QPainter>
#include <QStyledItemDelegate>

#include "replayer/analysis/lanes.hpp"

// The small shapes that the timeline, its legend, the gutter and the tables share.
namespace halfdone::gui {

// A circle if it was observed and a diamond if latent, around the sign of its verdict if it has
// one.
void draw_boundary(QPainter& painter, QPointF centre, std::optional<Grade> grade, bool latent);
void draw_mark(QPainter& painter, QPointF centre, Mark mark, const QColor& colour);
void draw_badge(QPainter& painter, QPointF centre, int number, const QColor& colour);
void draw_arrow_head(QPainter& painter, QPointF tip, QPointF from, const QColor& colour,
                     double size);

enum class ArrowSort : std::uint8_t { spawn, wake, cancel, leak };
QPen pen_for(ArrowSort sort);

// Shows an item's kGradeRole before its text.
class GradeDelegate : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

 protected:
  void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override;
};

QIcon icon_of(Grade grade);

}  // namespace halfdone::gui
