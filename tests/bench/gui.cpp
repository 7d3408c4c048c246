// Usage: bench_gui FILE
// Opens the window on a recording, and prints: its events; the seconds to the first paint of its
// runs and to all of it being loaded; the longest that the window did not respond meanwhile; the
// mean and the worst frame while zooming, and while panning; and the peak memory in bytes.
#include <fmt/core.h>
#include <sys/resource.h>

#include <QApplication>
#include <QTimer>
#include <chrono>
#include <numeric>

#include "gui/views/main_window.hpp"
#include "gui/views/theme.hpp"
#include "gui/views/timeline_view.hpp"

namespace {

double seconds() {
  static const auto start = std::chrono::steady_clock::now();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void print_frames(const std::vector<double>& frames) {
  fmt::print(" {} {}",
             std::reduce(frames.begin(), frames.end()) / static_cast<double>(frames.size()),
             std::ranges::max(frames));
}

}  // namespace

int main(int count, char** words) {
  seconds();
  const QApplication application(count, words);
  halfdone::gui::apply_theme("light");
  halfdone::gui::MainWindow window;
  halfdone::gui::Session& session = window.session();
  double first_paint = 0;
  double last_tick = 0;
  double longest_stall = 0;
  QTimer ticks;
  QObject::connect(&window.timeline(), &halfdone::gui::TimelineView::painted,
                   [&] { first_paint = first_paint > 0 ? first_paint : last_tick = seconds(); });
  QObject::connect(&ticks, &QTimer::timeout, [&] {
    longest_stall = first_paint > 0 ? std::max(longest_stall, seconds() - last_tick) : 0;
    last_tick = seconds();
  });
  ticks.start(1);
  QObject::connect(&session, &halfdone::gui::Session::failed,
                   [](const QString& why) { qFatal("%s", qPrintable(why)); });
  window.resize(1366, 768);
  window.workspace().open(words[1]);
  window.show();
  while (session.is_loading() || first_paint == 0) {
    QApplication::processEvents(QEventLoop::WaitForMoreEvents);
  }
  const double loaded = seconds();
  while (seconds() < loaded + 0.1) {
    QApplication::processEvents(QEventLoop::WaitForMoreEvents);
  }
  ticks.stop();
  fmt::print("{} {} {} {}", session.scene()->tracks[0]->event_count, first_paint, loaded,
             longest_stall);

  // From the whole run down to a few events, with some panning at each scale: on each axis, among
  // the tasks and then among the connections.
  std::vector<double> zooming;
  std::vector<double> panning;
  const auto time_frame = [&](std::vector<double>& frames, auto move) {
    const double start = seconds();
    move();
    window.timeline().repaint();
    frames.push_back(seconds() - start);
  };
  for (const int pass : {0, 1, 2, 3}) {
    session.set_by_time(pass % 2 == 1);
    auto& lanes = *window.timeline().findChild<QScrollBar*>();
    lanes.setValue(pass < 2 ? 0 : lanes.maximum());
    session.fit_all();
    while (session.view().last - session.view().first > 20) {
      time_frame(zooming, [&] { session.zoom(1.25, 0.4); });
      for (const double way : {0.1, 0.1, -0.2}) {
        time_frame(panning, [&] { session.pan(way); });
      }
    }
  }
  print_frames(zooming);
  print_frames(panning);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  fmt::print(" {}\n", usage.ru_maxrss * 1024);
}
