#include "gui/views/welcome_view.hpp"

#include <QFileInfo>
#include <QResizeEvent>

#include "gui/views/theme.hpp"

namespace halfdone::gui {

WelcomeView::WelcomeView(Workspace& workspace) : workspace_(workspace) {
  setAccessibleName("Welcome");
  setAcceptDrops(false);  // the window takes them
}

void WelcomeView::showEvent(QShowEvent* event) {
  Page::showEvent(event);
  recompose();
}

void WelcomeView::resizeEvent(QResizeEvent* event) {
  Page::resizeEvent(event);
  recompose();
}

void WelcomeView::compose() {
  const double left = std::max(0, (width() - 560) / 2);
  paragraph(0, left);
  write(" ");
  paragraph(height() / 7.0, left);
  write("halfdone", {.bold = true, .scale = 2.6});
  paragraph(2, left);
  write("See what a cancellation leaves half done.", {.colour = theme().faint, .scale = 1.25});
  const auto offer = [&](const char* what, const char* keys, const char* more,
                         const std::function<void()>& follow) {
    paragraph(22, left);
    write(what, {.bold = true, .scale = 1.25, .follow = follow});
    write(QString("   ") + keys, {.colour = theme().faint});
    paragraph(2, left);
    write(more);
  };
  offer("Open a recording…", "Ctrl+O",
        "Or drop a .halfdone file on this window. Opening one runs nothing.",
        [this] { workspace_.ask_to_open(); });
  offer("Explore a command…", "Ctrl+E",
        "Runs a test again and again, with a cancellation at each await.",
        [this] { workspace_.explore_command(); });
  const QStringList recent = Workspace::recent_files();
  if (!recent.isEmpty()) {
    paragraph(26, left);
    write("Recent", {.bold = true});
  }
  for (const QString& file : recent) {
    paragraph(5, left);
    write(QFileInfo(file).fileName(), {.follow = [this, file] { workspace_.open(file); }});
    write("   " + QFileInfo(file).path(), {.colour = theme().faint});
  }
}

}  // namespace halfdone::gui
