#pragma once

#include "gui/views/draw_list.hpp"

namespace halfdone::gui {

inline constexpr double kIndent = 12;

// With its names to the left of the plot, and its title and ruler in a row above.
void paint_pane(QPainter& painter, const Session& session, const Pane& pane, const DrawList& list);
void paint_legend(QPainter& painter, const QRectF& area);

QPainterPath path_of(const DrawList::Leak& leak, double row_height);

}  // namespace halfdone::gui
