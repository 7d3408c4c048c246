#pragma once

#include <QColor>
#include <QFont>

#include "formats/model.hpp"

namespace halfdone::gui {

// Colour only ever repeats what a shape or a word says.
struct Theme {
  QColor paper;
  QColor panel;
  QColor stripe;
  QColor line;
  QColor ink;
  QColor faint;
  QColor accent;
  QColor leak;
  QColor cancel;
  std::array<QColor, 4> grades;
  std::array<QColor, 6> tasks;
  QColor keyword;
  QColor literal;

  [[nodiscard]] QColor of(Grade grade) const { return grades.at(static_cast<std::size_t>(grade)); }
  [[nodiscard]] QColor of_task(TaskId task) const {
    return tasks.at((task + tasks.size() - 1) % tasks.size());
  }
  // A little of `colour` on the paper.
  [[nodiscard]] QColor tint(const QColor& colour, float amount) const;
};

const Theme& theme();
// "light", "dark", or anything else for the desktop's.
void apply_theme(const QString& name);

QFont code_font();

}  // namespace halfdone::gui
