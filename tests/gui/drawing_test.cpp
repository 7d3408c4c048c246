// A recording may come from anyone, so the window must take any that the reader does.
#include <gtest/gtest.h>

#include <QApplication>
#include <QTemporaryDir>
#include <QTemporaryFile>

#include "formats/writer.hpp"
#include "gui/views/main_window.hpp"
#include "gui/views/timeline_view.hpp"
#include "tests/unit/replayer/random_run.hpp"

namespace halfdone::gui {
namespace {

void write_random_recording(int file, unsigned seed) {
  std::mt19937 dice(seed);
  const auto below = [&](std::uint32_t limit) {
    return static_cast<std::uint32_t>(dice() % limit);
  };
  Writer writer(file, {});
  for (RunId id = 0; id < 2; ++id) {
    const RecordedRun run = random_run(seed + (id * below(2)));
    writer.write(Run{.id = id});
    writer.write(id, run.processes.at(1).process);
    writer.write(id, 1, run.processes.at(1).definitions);
    writer.write(id, 1, run.processes.at(1).events);
  }
  const Effect effect{"",         "leaked",   Fate::leaked, below(6),
                      below(220), below(220), "a.py:1",     {below(220)}};
  const Injection injection{"b-c0", 1, static_cast<Cause>(below(3))};
  writer.write(Exploration{.boundaries = {{"b", 1, below(6), below(6), below(220)}},
                           .verdicts = {{injection, Grade::confirmed, "", {effect}}, {{"nowhere"}}},
                           .findings = {{.kind = "lost-input",
                                         .grade = Grade::confirmed,
                                         .injection = injection,
                                         .witness = 1,
                                         .process = 1,
                                         .leaks = {effect},
                                         .harm = {"it failed"},
                                         .ownership = {{"made", "", below(220)}},
                                         .landed = below(220)}}});
  writer.finish();
}

TEST(Drawing, AnyRecordingCanBeDrawnAndWalkedThrough) {
  MainWindow window;
  Session& session = window.session();
  window.show();
  std::size_t leaks_drawn = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    QTemporaryFile file;
    ASSERT_TRUE(file.open());
    write_random_recording(file.handle(), seed);
    session.open(file.fileName().toStdString());
    while (session.is_loading()) {
      QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    }
    ASSERT_TRUE(session.recording() && session.recording()->path == file.fileName().toStdString() &&
                session.scene() != nullptr)
        << "seed " << seed;
    session.set_by_time(seed % 2 == 0);
    session.select_leak(0);
    for (const Side side : {kBaseline, kInjected}) {
      for (Slot slot = seed % 3; slot < session.scene()->lanes(side).points.size(); slot += 3) {
        session.select(side, slot);
        ASSERT_NEAR(session.slot_at(side, session.position(side, slot)), slot, 1e-3)
            << "seed " << seed;
        ASSERT_LT(session.position(side, slot), session.position(side, slot + 1))
            << "seed " << seed;
      }
    }
    session.fit_all();
    leaks_drawn += DrawList(session, window.timeline().pane(kInjected)).leaks.size();
    window.timeline().show_all_lanes(true);
    window.repaint();
  }
  EXPECT_GT(leaks_drawn, 5U);
}

}  // namespace
}  // namespace halfdone::gui

int main(int count, char** words) {
  const QTemporaryDir settings;
  qputenv("XDG_CONFIG_HOME", settings.path().toLocal8Bit());
  qputenv("QT_QPA_PLATFORM", "offscreen");
  testing::InitGoogleTest(&count, words);
  const QApplication application(count, words);
  return RUN_ALL_TESTS();
}
