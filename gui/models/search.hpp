#pragma once

#include <QString>

#include "gui/models/scene.hpp"

namespace halfdone::gui {

struct Match {
  Side side = kBaseline;
  Slot slot = kNone;
};

// The next point after `from` whose lane, wait, bytes or message holds the text in any letter case,
// or that is the boundary with that id. It goes on into the other run, and round to the start.
Match find_next(const Scene& scene, Match from, const QString& text, const Stop& stop);

}  // namespace halfdone::gui
