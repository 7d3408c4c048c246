#include "gui/views/theme.hpp"

#include <QApplication>
#include <QFontDatabase>
#include <QPalette>

namespace halfdone::gui {
namespace {

constexpr Theme kLight{
    .paper = QColor(255, 255, 255),
    .panel = QColor(241, 242, 245),
    .stripe = QColor(247, 248, 250),
    .line = QColor(208, 212, 219),
    .ink = QColor(28, 31, 36),
    .faint = QColor(98, 106, 119),
    .accent = QColor(21, 101, 216),
    .leak = QColor(203, 28, 48),
    .cancel = QColor(178, 92, 0),
    .grades = {QColor(31, 132, 72), QColor(98, 106, 119), QColor(168, 112, 0), QColor(203, 28, 48)},
    .tasks = {QColor(43, 108, 196), QColor(12, 134, 128), QColor(131, 84, 200),
              QColor(107, 125, 22), QColor(178, 66, 150), QColor(134, 100, 70)},
    .keyword = QColor(124, 58, 183),
    .literal = QColor(14, 118, 84)};

constexpr Theme kDark{.paper = QColor(27, 29, 34),
                      .panel = QColor(38, 41, 47),
                      .stripe = QColor(32, 35, 41),
                      .line = QColor(68, 73, 83),
                      .ink = QColor(226, 229, 234),
                      .faint = QColor(153, 161, 173),
                      .accent = QColor(104, 168, 255),
                      .leak = QColor(255, 112, 122),
                      .cancel = QColor(255, 176, 74),
                      .grades = {QColor(88, 200, 130), QColor(153, 161, 173), QColor(236, 196, 72),
                                 QColor(255, 112, 122)},
                      .tasks = {QColor(104, 164, 246), QColor(68, 198, 188), QColor(182, 146, 246),
                                QColor(174, 194, 82), QColor(232, 134, 208), QColor(202, 166, 132)},
                      .keyword = QColor(203, 156, 250),
                      .literal = QColor(128, 208, 160)};

const Theme* current = &kLight;

}  // namespace

QColor Theme::tint(const QColor& colour, float amount) const {
  const auto mix = [&](float from, float to) { return from + ((to - from) * amount); };
  return QColor::fromRgbF(mix(paper.redF(), colour.redF()), mix(paper.greenF(), colour.greenF()),
                          mix(paper.blueF(), colour.blueF()));
}

const Theme& theme() { return *current; }

void apply_theme(const QString& name) {
  static const bool desktop_is_dark = QApplication::palette().window().color().lightness() < 128;
  [[maybe_unused]] static const auto* style = QApplication::setStyle("Fusion");
  current = name == "dark" || (name != "light" && desktop_is_dark) ? &kDark : &kLight;
  const Theme& now = *current;
  QPalette palette(now.panel, now.panel);
  for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText,
                          QPalette::ToolTipText, QPalette::HighlightedText}) {
    palette.setColor(role, now.ink);
    palette.setColor(QPalette::Disabled, role, now.tint(now.faint, 0.7F));
  }
  palette.setColor(QPalette::Base, now.paper);
  palette.setColor(QPalette::AlternateBase, now.stripe);
  palette.setColor(QPalette::ToolTipBase, now.panel);
  palette.setColor(QPalette::PlaceholderText, now.faint);
  palette.setColor(QPalette::Link, now.accent);
  palette.setColor(QPalette::Highlight, now.tint(now.accent, 0.3F));
  QApplication::setPalette(palette);
}

QFont code_font() {
  QFont font = QFontDatabase::systemFont(QFontDatabase::FixedFont);
  font.setPointSizeF(QApplication::font().pointSizeF());
  return font;
}

}  // namespace halfdone::gui
