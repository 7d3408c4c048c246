#include "gui/views/symbols.hpp"

#include <QApplication>
#include <QPixmapCache>
#include <cmath>

#include "gui/models/sweep_model.hpp"
#include "gui/views/theme.hpp"

namespace halfdone::gui {
namespace {

constexpr int kSide = 16;

// Smooth shapes are slow to draw and quick to copy. `draw` works around the origin.
template <typename Draw>
QPixmap stamp(int shape, const QColor& colour, double ratio, Draw draw) {
  const QString key =
      QString::asprintf("%d %x %x %g", shape, colour.rgb(), theme().paper.rgb(), ratio);
  QPixmap pixmap;
  if (!QPixmapCache::find(key, &pixmap)) {
    pixmap = QPixmap(QSize(kSide, kSide) * ratio);
    pixmap.setDevicePixelRatio(ratio);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(kSide / 2.0, kSide / 2.0);
    painter.setPen(QPen(colour, 1.5, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter.setBrush(colour);
    draw(painter);
    painter.end();
    QPixmapCache::insert(key, pixmap);
  }
  return pixmap;
}

void put(QPainter& painter, QPointF centre, const QPixmap& pixmap) {
  painter.drawPixmap(centre.toPoint() - QPoint(kSide / 2, kSide / 2), pixmap);
}

void polygon(QPainter& painter, std::initializer_list<QPointF> corners) {
  painter.drawPolygon(corners.begin(), static_cast<int>(corners.size()));
}

void polyline(QPainter& painter, std::initializer_list<QPointF> corners) {
  painter.drawPolyline(corners.begin(), static_cast<int>(corners.size()));
}

void cross(QPainter& painter, double reach) {
  polyline(painter, {{-reach, -reach}, {reach, reach}});
  polyline(painter, {{-reach, reach}, {reach, -reach}});
}

void draw_sign(QPainter& painter, Grade grade) {
  if (grade == Grade::clean) {
    polyline(painter, {{-2.4, 0.2}, {-0.7, 2}, {2.4, -1.8}});
  } else if (grade == Grade::confirmed) {
    cross(painter, 2);
  } else {
    grade == Grade::suspected ? polyline(painter, {{0, -3}, {0, 0.4}})
                              : polyline(painter, {{-1.6, -2}, {0, -3.1}, {1.7, -1.8}, {0, 0.3}});
    painter.drawPoint(QPointF(0, 2.9));
  }
}

QPixmap boundary_stamp(std::optional<Grade> grade, bool latent, double ratio) {
  const QColor colour = grade ? theme().of(*grade) : theme().faint;
  return stamp(
      100 + (latent ? 10 : 0) + (grade ? 1 + static_cast<int>(*grade) : 0), colour, ratio,
      [&](QPainter& painter) {
        const bool filled = grade >= Grade::suspected;
        const double reach = (grade ? 5.4 : 3.2) * (latent ? 1.3 : 1);
        painter.setPen(QPen(colour, 1.2));
        painter.setBrush(filled ? colour : theme().paper);
        latent ? polygon(painter, {{-reach, 0}, {0, -reach}, {reach, 0}, {0, reach}})
               : painter.drawEllipse(QPointF(), reach, reach);
        if (grade) {
          painter.setPen(QPen(filled ? theme().paper : colour, 1.5, Qt::SolidLine, Qt::RoundCap));
          draw_sign(painter, *grade);
        }
      });
}

void draw_shape(QPainter& painter, Mark mark) {
  switch (mark) {
    case Mark::send:
    case Mark::write:
    case Mark::put:
      return polygon(painter, {{-3.5, -3}, {3.5, -3}, {0, 3.5}});
    case Mark::receive:
    case Mark::take:
      painter.setBrush(theme().paper);
      return polygon(painter, {{-3.5, 3}, {3.5, 3}, {0, -3.5}});
    case Mark::open:
    case Mark::acquire:
      return polyline(painter, {{2, -5}, {-1, -5}, {-1, 5}, {2, 5}});
    case Mark::close:
    case Mark::release:
      return polyline(painter, {{-2, -5}, {1, -5}, {1, 5}, {-2, 5}});
    case Mark::cancel:
    case Mark::remove:
      return cross(painter, 3.5);
    case Mark::inject:
      return polygon(painter, {{1.5, -6}, {-3.5, 1}, {-0.3, 1}, {-1.5, 6}, {3.5, -1}, {0.3, -1}});
    case Mark::timeout:
      painter.setBrush(theme().paper);
      painter.drawEllipse(QPointF(), 5, 5);
      return polyline(painter, {{0, -3}, {0, 0}, {2.2, 1.2}});
    case Mark::failure:
    case Mark::hang:
      painter.setPen(QPen(theme().paper, 1.2));
      polygon(painter, {{-7.4, 6}, {7.4, 6}, {0, -7.4}});
      painter.setPen(QPen(theme().paper, 1.5, Qt::SolidLine, Qt::RoundCap));
      painter.translate(0, 0.8);
      return draw_sign(painter, Grade::suspected);
    case Mark::end:
      return polyline(painter, {{0, -5.5}, {0, 5.5}});
    case Mark::notify:
      cross(painter, 2.6);
      return polyline(painter, {{0, -4}, {0, 4}});
    default:
      return painter.drawRect(QRectF(-2.5, -2.5, 5, 5));
  }
}

}  // namespace

void draw_boundary(QPainter& painter, QPointF centre, std::optional<Grade> grade, bool latent) {
  put(painter, centre, boundary_stamp(grade, latent, painter.device()->devicePixelRatio()));
}

void draw_mark(QPainter& painter, QPointF centre, Mark mark, const QColor& colour) {
  put(painter, centre,
      stamp(static_cast<int>(mark), colour, painter.device()->devicePixelRatio(),
            [&](QPainter& own) { draw_shape(own, mark); }));
}

void draw_badge(QPainter& painter, QPointF centre, int number, const QColor& colour) {
  put(painter, centre,
      stamp(200 + number, colour, painter.device()->devicePixelRatio(), [&](QPainter& own) {
        own.drawRoundedRect(QRectF(-6.5, -6.5, 13, 13), 2, 2);
        QFont font;
        font.setPixelSize(11);
        font.setBold(true);
        own.setFont(font);
        own.setPen(theme().paper);
        own.drawText(QRectF(-8, -8, 16, 16), Qt::AlignCenter, QString::number(number));
      }));
}

void draw_arrow_head(QPainter& painter, QPointF tip, QPointF from, const QColor& colour,
                     double size) {
  const QPointF way = from - tip;
  const QPointF back = way * (size / std::max(0.001, std::hypot(way.x(), way.y())));
  const QPointF across(back.y() / 2, -back.x() / 2);
  painter.setPen(Qt::NoPen);
  painter.setBrush(colour);
  polygon(painter, {tip, tip + back + across, tip + back - across});
  painter.setBrush(Qt::NoBrush);
}

QPen pen_for(ArrowSort sort) {
  switch (sort) {
    case ArrowSort::spawn:
      return {theme().faint, 1};
    case ArrowSort::wake:
      return {theme().faint, 1, Qt::DotLine};
    case ArrowSort::cancel:
      return {theme().cancel, 1.5, Qt::DashLine};
    default:
      return {theme().leak, 2.2};
  }
}

QIcon icon_of(Grade grade) { return boundary_stamp(grade, false, qApp->devicePixelRatio()); }

void GradeDelegate::initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const {
  QStyledItemDelegate::initStyleOption(option, index);
  if (const QVariant grade = index.data(kGradeRole); grade.isValid()) {
    option->features |= QStyleOptionViewItem::HasDecoration;
    option->icon = icon_of(static_cast<Grade>(grade.toInt()));
    option->decorationSize = {kSide, kSide};
  }
}

}  // namespace halfdone::gui
