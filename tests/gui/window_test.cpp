// Drives the real window, in a folder of recordings that test_gui.py has made.
#include <QClipboard>
#include <QComboBox>
#include <QDockWidget>
#include <QFileDialog>
#include <QLineEdit>
#include <QMimeData>
#include <QProgressBar>
#include <QSettings>

#include "gui/views/theme.hpp"
#include "replayer/report/report.hpp"
#include "tests/gui/user.hpp"

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define SAYS(text, words)                                                 \
  do {                                                                    \
    const QString& said = (text);                                         \
    QVERIFY2(said.contains(QRegularExpression(words)), qPrintable(said)); \
  } while (false)

namespace halfdone::gui {

class WindowTest : public QObject {
  Q_OBJECT

  static QByteArray bytes_of(const QString& name) {
    QFile file(name);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
  }

 private Q_SLOTS:
  void init() {
    QApplication::setOrganizationName("halfdone");
    QSettings().clear();
    apply_theme("light");
  }

  void an_investigation_from_opening_to_a_new_run() {
    const QByteArray original = bytes_of("stale_reply.halfdone");
    User user("stale_reply.halfdone");
    SAYS(
        user.read("Story"),
        R"((?s)reply to a cancelled request.*Half done\nsent "ada\\n".*Cancelled\nby its own 5 s timeout.*Then\n.*Ada Lovelace.*To fix)");
    QCOMPARE(user.marked_line(), "reply = await self.reader.readline()");
    const DrawList opening(user.session, user.timeline.pane(kInjected));
    QCOMPARE(opening.badges.size(), 3);
    for (const DrawList::Badge& badge : opening.badges) {
      QVERIFY(user.timeline.pane(kInjected).plot.contains(badge.at));
    }

    user.click_row("Leaks", "leaked");
    QCOMPARE(user.session.selection().leak, 0);
    SAYS(user.marked_line(), "self.writer.write");
    SAYS(user.read("Bytes"),
         R"((?s)sent ada\\n ◂.leaked.*sent bob\\n\n.*read Ada Lovelace.* ◂.stale)");
    QTest::keyClick(
        user.window.findChild<QDockWidget*>("Leaks")->findChild<QAbstractButton*>("hex"),
        Qt::Key_Space);
    SAYS(user.read("Bytes"), "sent 61 64 61 0a ◂");

    user.press("F");
    const std::vector<Point>& points = user.session.scene()->lanes(kBaseline).points;
    const Slot wait = std::ranges::find_if(
                          points, [](const Point& point) { return point.mark == Mark::suspend; }) -
                      points.begin();
    QTest::mouseClick(&user.timeline, Qt::LeftButton, {}, user.timeline.place_of(kBaseline, wait));
    SAYS(user.status(), "task main waits at .*observed boundary");
    SAYS(user.rows("Leaks").join('\n'), "Injections here.*\nclean | cancel");
    const std::string boundary = user.session.scene()->boundary_id(wait);
    user.press("C");
    QVERIFY(user.window.findChild<QProgressBar*>()->isVisible());
    user.wait();
    QCOMPARE(user.part<QComboBox>("Run").count(), 3);
    SAYS(user.part<QComboBox>("Run").currentText(),
         QString("Run %1-c.*: clean").arg(boundary.c_str()));
    SAYS(user.read("Story"), "did no harm");
    SAYS(user.status(), "task main is cancelled by halfdone");
    QCOMPARE(bytes_of("stale_reply.halfdone"), original);

    user.press("Ctrl+Shift+S");
    auto* dialog = user.window.findChild<QFileDialog*>();
    dialog->findChild<QLineEdit*>("fileNameEdit")->setText("saved");
    user.answer("Save");
    QVERIFY(!user.window.isWindowModified());
    QCOMPARE(Recording("saved.halfdone").choices.size(), 3);
    user.press("R");
    SAYS(QApplication::clipboard()->text(),
         QString("^halfdone replay .*/saved.halfdone'? --cancel-at %1-c").arg(boundary.c_str()));
    user.press("N");
    user.wait();
    user.press("M");
    SAYS(QApplication::clipboard()->text(),
         "(?s)^\\*\\*The reply.*```text\nfinding 1: stale-reply.*--finding 1\n```\n$");
  }

  void the_runs_are_aligned_up_to_the_injection_on_both_axes() {
    User user("stale_reply.halfdone");
    const Scene& scene = *user.session.scene();
    for (int axes = 0; axes < 2; ++axes) {
      for (Slot slot = 0; slot < scene.injection.slot; ++slot) {
        QVERIFY(scene.axis.in_baseline(slot) != kNone);
        QCOMPARE(user.timeline.place_of(kInjected, slot).x(),
                 user.timeline.place_of(kBaseline, scene.axis.in_baseline(slot)).x());
      }
      user.press("T");
    }
    user.press("T");
    const DrawList timed(user.session, user.timeline.pane(kInjected));
    // On a busy machine, some of the timeout has passed before the injection.
    QVERIFY(std::ranges::count_if(timed.folds, [](const DrawList::Stretch& fold) {
              return fold.label.contains(QRegularExpression(R"(^(5|4\.\d+) s$)"));
            }) == 1);
    QVERIFY(timed.leaks.front().from.x() < timed.landing &&
            timed.landing < timed.leaks.front().to.x());
  }

  void the_wheel_zooms_about_the_pointer_and_a_drag_pans() {
    User user("stale_reply.halfdone");
    const Slot slot = user.session.scene()->leaks.front().from.slot;
    const QPoint place = user.timeline.place_of(kInjected, slot);
    const auto width = [&] { return user.session.view().last - user.session.view().first; };
    const double before = width();
    QWheelEvent wheel(place, user.timeline.mapToGlobal(place), {}, {0, 360}, {}, {},
                      Qt::NoScrollPhase, false);
    QApplication::sendEvent(&user.timeline, &wheel);
    QVERIFY(width() < 0.6 * before);
    QVERIFY(std::abs(user.timeline.place_of(kInjected, slot).x() - place.x()) <= 1);
    const Selection selected = user.session.selection();
    QTest::mousePress(&user.timeline, Qt::LeftButton, {}, place);
    QTest::mouseMove(&user.timeline, place + QPoint(70, 0));
    QTest::mouseRelease(&user.timeline, Qt::LeftButton, {}, place + QPoint(70, 0));
    QVERIFY(std::abs(user.timeline.place_of(kInjected, slot).x() - place.x() - 70) <= 2);
    QVERIFY(user.session.selection() == selected);
  }

  void the_keyboard_goes_everywhere() {
    User user("stale_reply.halfdone");
    const Range opening = user.session.view();
    user.press("W");
    QVERIFY(user.session.view().first > opening.first && user.session.view().last < opening.last);
    user.press("S");
    user.press("D");
    QVERIFY(user.session.view().first > opening.first + 1);
    user.press("A");
    QVERIFY(std::abs(user.session.view().first - opening.first) < 0.01);
    const QString landing = user.status();
    user.press("Right");
    SAYS(user.status(), " runs");
    user.press("Alt+Left");
    QCOMPARE(user.status(), landing);
    user.press("Alt+Right");
    user.press("Down");
    user.press(",");
    SAYS(user.status(), "boundary \\w{8}");
    const Slot earlier = user.session.selection().slot;
    user.press(".");
    QVERIFY(user.session.selection().slot > earlier);
    user.search("BOB");
    SAYS(user.status(), "bob");
    user.search(QString::fromStdString(user.session.scene()->account()->injection.id));
    SAYS(user.status(), "at worst confirmed");
    for (const auto& [key, name] : {std::pair("1", "Story"),
                                    {"2", "Leaks"},
                                    {"3", "Sweep"},
                                    {"4", "Await stack"},
                                    {"5", "Output"},
                                    {"0", "Timeline"}}) {
      user.press(key);
      QCOMPARE(QApplication::focusWidget()->accessibleName(), name);
    }
    user.press("?");
    SAYS(user.answer("Close"), "C\nCancel here");
  }

  void the_sweep_sorts_filters_and_selects_everywhere() {
    User user("stale_reply.halfdone");
    user.press("3");
    SAYS(user.rows("Sweep").value(0), R"(buggy.py:\d+ \| confirmed)");
    const Exploration& exploration = user.session.recording()->exploration;
    QCOMPARE(user.rows("Sweep").filter(QRegularExpression(" \\w{8}-")).size(),
             std::ssize(exploration.verdicts));
    user.part<QComboBox>("Verdict").setCurrentText("confirmed");
    QCOMPARE(user.rows("Sweep").filter(QRegularExpression(" \\w{8}-")).size(),
             std::ssize(exploration.findings.front().shownBy));
    user.part<QComboBox>("Verdict").setCurrentIndex(0);
    QTest::keyClicks(&user.part("Filter"), "open_connection");
    const QStringList rows = user.rows("Sweep");
    SAYS(rows.front(), "open_connection");
    user.press("3");
    user.press("Home");
    user.press("Down");
    SAYS(user.marked_line(), "open_connection");
    SAYS(user.rows("Leaks").value(0), "Effects that " + rows[1].section(" | ", 3, 3));
    SAYS(user.status(), "observed boundary");
  }

  void output_is_tied_to_the_timeline_and_recorded_text_stays_text() {
    User user("markup.halfdone");
    SAYS(user.read("Story"), "Nothing has been injected yet");
    user.press("5");
    QCOMPARE(user.rows("Output"), (QStringList{"out │ <h1>one</h1>\\x1b[2J", "err │ two"}));
    user.click_row("Output", "two");
    SAYS(user.status(), "^task <b>worker</b> prints \"two");
    QCOMPARE(user.part<QLabel>("Selection").textFormat(), Qt::PlainText);
    user.press("0");
    user.press(",");
    user.press("C");
    user.wait();
    SAYS(user.read("Story"), "did no harm");
    user.press("Ctrl+Q");
    SAYS(user.answer("Cancel"), "not saved");
    QVERIFY(user.window.isVisible());
  }

  void a_hang_says_who_waits_and_a_reuse_who_owned() {
    User user("lost_wakeup.halfdone");
    SAYS(
        user.rows("Leaks").join('\n'),
        R"((?s)State of .*before \| .*once cancelled \| .*Who waits for what.*task main waits at .*buggy.py)");
    user.click_row("Leaks", "waiting");
    SAYS(user.status(), "task main waits at");
    user.window.workspace().open("concurrent_reuse.halfdone");
    user.wait();
    SAYS(user.rows("Leaks").join('\n'), "(?s)Ownership.*was created.*was abandoned.*step 3");
    user.click_row("Leaks", "step 1");
    SAYS(user.marked_line(), "create_task");
    const int lanes = user.timeline.pane(kInjected).rows->count();
    user.press("0");
    user.press("Up");
    user.press("Space");
    QCOMPARE(user.timeline.pane(kInjected).rows->count(), lanes - 1);
  }

  void with_no_file_it_offers_a_command_and_then_says_what_was_tried() {
    User user;
    SAYS(user.read("Welcome"), "(?s)Open a recording.*drop.*Explore a command");
    user.press("Ctrl+E");
    QTest::keyClicks(QApplication::activeModalWidget()->findChild<QLineEdit*>(),
                     "\"$PYTHON\" markup.py");
    user.answer("Explore");
    user.wait();
    SAYS(user.read("Story"), "(?s)^No finding\\..*What was tried\nno finding from \\d+ injections");
    QVERIFY(user.window.isWindowModified());
  }

  void a_dropped_file_opens_and_is_remembered_with_the_docks() {
    {
      User user;
      QMimeData data;
      data.setUrls({QUrl::fromLocalFile(QFileInfo("lost_wakeup.halfdone").absoluteFilePath())});
      QDragEnterEvent enter({400, 300}, Qt::CopyAction, &data, Qt::LeftButton, {});
      QDropEvent drop({400, 300}, Qt::CopyAction, &data, Qt::LeftButton, {});
      QApplication::sendEvent(user.window.windowHandle(), &enter);
      QApplication::sendEvent(user.window.windowHandle(), &drop);
      user.wait();
      SAYS(user.read("Story"), "lost-wakeup");
      user.window.addDockWidget(Qt::RightDockWidgetArea,
                                user.window.findChild<QDockWidget*>("Story"));
      user.window.close();
    }
    User user;
    SAYS(user.read("Welcome"), "Recent\nlost_wakeup.halfdone");
    user.window.workspace().open("stale_reply.halfdone");
    user.wait();
    QCOMPARE(user.window.dockWidgetArea(user.window.findChild<QDockWidget*>("Story")),
             Qt::RightDockWidgetArea);
  }

  void another_users_recording_and_outside_peers_are_asked_about() {
    User user("foreign.halfdone");
    SAYS(user.read("Story"), "no full answer");
    user.press("3");
    SAYS(user.rows("Sweep").value(1), "inconclusive .*may reach it only with --live");
    user.press("Ctrl+R");
    SAYS(user.answer("Cancel"), "(?s)not made by you.*arguments.*client.py");
    user.press("Ctrl+R");
    user.answer("Run it");
    user.wait();
    SAYS(user.answer("Cancel"), "(?s)left the recording.*talks to these.*127.0.0.1:\\d+");
    QVERIFY(!user.window.workspace().is_busy());
    SAYS(user.read("Story"), "no full answer");
    user.press("Ctrl+R");
    user.wait();
    SAYS(user.answer("Run it"), "talks to these");
    user.wait();
    SAYS(user.read("Story"), " 0 inconclusive");
  }

  void stopping_keeps_what_was_known() {
    User user("stale_reply.halfdone");
    const std::size_t known = user.session.recording()->exploration.verdicts.size();
    user.press("Ctrl+R");
    QTRY_VERIFY_WITH_TIMEOUT(user.window.findChild<QProgressBar*>()->value() > 0, 60'000);
    user.press("Ctrl+Q");
    SAYS(user.answer("Cancel"), "still being made");
    user.press("Ctrl+.");
    user.wait();
    SAYS(user.read("Story"), "stale-reply");
    QVERIFY(is_full_answer(user.session.recording()->exploration));
    QVERIFY(QApplication::activeModalWidget() == nullptr);
    QVERIFY(user.session.recording()->exploration.verdicts.size() >= known);
  }

  void every_boundary_of_a_plain_recording_can_be_cancelled_at() {
    User user("markup.halfdone");
    const auto count = std::ranges::count_if(user.session.scene()->lanes(kBaseline).points,
                                             [](const Point& point) { return point.boundary; });
    QCOMPARE(count, 3);  // the child's start, and each task's wait
    for (int done = 0; done < count; ++done) {
      user.session.choose(done);
      user.wait();
      for (int step = 0; step <= done; ++step) {
        user.press(".");
      }
      user.press("C");
      user.wait();
      QCOMPARE(std::ssize(user.session.recording()->exploration.kept), done + 1);
    }
    user.press("Alt+Left");
    user.wait();
    SAYS(user.read("Story"), "^No finding at the boundaries that were tried");
  }

  void a_file_that_is_replaced_meanwhile_is_neither_used_nor_overwritten() {
    QVERIFY(QFile::copy("markup.halfdone", "busy.halfdone"));
    User user("busy.halfdone");
    QVERIFY(QFile::remove("busy.halfdone") && QFile::copy("lost_wakeup.halfdone", "busy.halfdone"));
    user.press(".");
    user.press("C");
    user.wait();
    SAYS(user.read("Story"), "did no harm");
    user.press("Ctrl+S");
    SAYS(user.answer("Cancel"), "has been replaced");
    QCOMPARE(bytes_of("busy.halfdone"), bytes_of("lost_wakeup.halfdone"));
  }

  void after_a_fix_it_offers_to_explore_afresh() {
    User user("since_fixed.halfdone");
    SAYS(user.read("Story"), "leaked-resource");
    user.press("Ctrl+R");
    SAYS(user.answer("Explore afresh"), "since_fixed.py has changed");
    user.wait();
    SAYS(user.read("Story"), "^No finding\\.");
  }

  void a_bad_file_is_named_and_a_cut_one_opens() {
    User user("cut.halfdone");
    SAYS(user.read("Story"), "^This recording was cut short");
    QVERIFY(!user.session.scene()->lanes(kBaseline).points.empty());
    user.window.workspace().open("markup.py");
    SAYS(user.answer("OK"), "markup.py.* not a halfdone recording");
    SAYS(user.window.windowTitle(), "cut.halfdone");
  }

  void a_long_run_shows_its_finding_before_it_has_loaded() {
    User user;
    std::vector<std::pair<bool, std::size_t>> scenes;
    connect(&user.session, &Session::scene_changed, this, [&] {
      if (const Scene* scene = user.session.scene()) {
        scenes.emplace_back(scene->is_whole(),
                            std::ranges::count_if(scene->beats, [](const Beat& beat) {
                              return beat.spot.slot != kNone;
                            }));
      }
    });
    user.window.workspace().open("long.halfdone");
    user.wait();
    QCOMPARE(scenes, (decltype(scenes){{false, 3}, {true, 3}}));
    user.press("F");
    const DrawList all(user.session, user.timeline.pane(kInjected));
    QVERIFY(all.leaks.size() == 1 && all.landing);
    QVERIFY(all.glyphs.size() < 500 &&
            std::ranges::max(all.blocks, {}, &DrawList::Block::count).count > 10'000);
  }
};

}  // namespace halfdone::gui

QTEST_MAIN(halfdone::gui::WindowTest)
#include "window_test.moc"
