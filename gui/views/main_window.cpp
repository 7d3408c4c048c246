#include "gui/views/main_window.hpp"

#include <QCloseEvent>
#include <QComboBox>
#include <QDockWidget>
#include <QFileInfo>
#include <QLabel>
#include <QLineEdit>
#include <QMenuBar>
#include <QMimeData>
#include <QProgressBar>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>
#include <QStatusBar>
#include <QToolBar>
#include <QToolButton>

#include "gui/models/background.hpp"
#include "gui/models/search.hpp"
#include "gui/views/leaks_view.hpp"
#include "gui/views/output_view.hpp"
#include "gui/views/source_view.hpp"
#include "gui/views/story_view.hpp"
#include "gui/views/sweep_view.hpp"
#include "gui/views/timeline_view.hpp"
#include "gui/views/welcome_view.hpp"

namespace halfdone::gui {
namespace {

enum Dock : std::uint8_t { kStory, kLeaks, kSweep, kSource, kOutput };
constexpr QSize kFrame(16, 64);  // more than a window manager adds
constexpr int kMessageMs = 6000;

}  // namespace

MainWindow::MainWindow()
    : workspace_(session_, this),
      pages_(new QStackedWidget),
      timeline_(new TimelineView(session_)),
      choices_(new QComboBox),
      search_(new QLineEdit),
      status_(new QLabel),
      progress_(new QProgressBar) {
  pages_->addWidget(new WelcomeView(workspace_));
  pages_->addWidget(timeline_);
  setCentralWidget(pages_);
  setAcceptDrops(true);
  add_docks();
  add_file_menu();
  add_edit_menu();
  add_view_menu();
  add_go_menu();
  add_run_menu();
  add_tool_bar();
  add_status_bar();
  if (!restoreGeometry(QSettings().value("geometry").toByteArray())) {
    resize(QSize(1366, 768).boundedTo(screen()->availableSize() - kFrame));
  }
  connect(&session_, &Session::recording_changed, this, &MainWindow::take_recording);
  connect(&session_, &Session::scene_changed, this, &MainWindow::refresh);
  connect(&session_, &Session::selection_changed, this, &MainWindow::refresh);
  connect(&session_, &Session::loading_changed, this, &MainWindow::refresh);
  connect(&workspace_, &Workspace::changed, this, &MainWindow::refresh);
  connect(choices_, &QComboBox::activated, this, [this](int index) { session_.choose(index); });
  connect(search_, &QLineEdit::returnPressed, this, &MainWindow::search);
  refresh();
}

// The views refer to the session, so they must go before it does.
MainWindow::~MainWindow() {
  renew(searching_);
  delete pages_;
  qDeleteAll(docks_);
}

void MainWindow::add_docks() {
  const auto show_or_run = [this] { workspace_.show_or_run(); };
  const std::pair<const char*, QWidget*> views[] = {
      {"Story", new StoryView(session_, [this] { workspace_.explore_all(); })},
      {"Leaks", new LeaksView(session_, show_or_run)},
      {"Sweep", new SweepView(session_, show_or_run)},
      {"Source", new SourceView(session_)},
      {"Output", new OutputView(session_)}};
  for (const auto& [name, view] : views) {
    auto* dock = docks_.emplace_back(new QDockWidget(name, this));
    dock->setObjectName(name);
    dock->setFeatures(QDockWidget::DockWidgetClosable | QDockWidget::DockWidgetMovable);
    dock->setWidget(view);
    dock->hide();
  }
  setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::South);
  setDockNestingEnabled(true);
  setCorner(Qt::BottomLeftCorner, Qt::LeftDockWidgetArea);
}

void MainWindow::arrange_docks() {
  for (QDockWidget* dock : docks_) {
    removeDockWidget(dock);
  }
  addDockWidget(Qt::LeftDockWidgetArea, docks_[kStory]);
  addDockWidget(Qt::BottomDockWidgetArea, docks_[kLeaks]);
  splitDockWidget(docks_[kLeaks], docks_[kSource], Qt::Horizontal);
  tabifyDockWidget(docks_[kLeaks], docks_[kSweep]);
  tabifyDockWidget(docks_[kSource], docks_[kOutput]);
  for (QDockWidget* dock : docks_) {
    dock->show();
  }
  const Exploration& exploration = session_.recording()->exploration;
  docks_[exploration.findings.empty() && !exploration.verdicts.empty() ? kSweep : kLeaks]->raise();
  docks_[kSource]->raise();
  resizeDocks({docks_[kStory]}, {std::clamp(width() * 22 / 100, 280, 440)}, Qt::Horizontal);
  resizeDocks({docks_[kLeaks], docks_[kSource]}, {width() * 44 / 100, width() * 34 / 100},
              Qt::Horizontal);
  resizeDocks({docks_[kLeaks]}, {height() * 35 / 100}, Qt::Vertical);
}

void MainWindow::add_status_bar() {
  status_->setTextFormat(Qt::PlainText);
  status_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  status_->setAccessibleName("Selection");
  progress_->setFixedSize(160, fontMetrics().height());
  progress_->setTextVisible(false);
  auto* doing = new QLabel;
  doing->setTextFormat(Qt::PlainText);
  auto* stop = new QToolButton;
  stop->setDefaultAction(
      std::ranges::find(actions_, Needs::job, &std::pair<QAction*, Needs>::second)->first);
  statusBar()->addWidget(status_, 1);
  for (QWidget* part : std::initializer_list<QWidget*>{doing, progress_, stop}) {
    statusBar()->addPermanentWidget(part);
    part->hide();
    connect(&workspace_, &Workspace::changed, part,
            [this, part] { part->setVisible(workspace_.is_running()); });
  }
  connect(&workspace_, &Workspace::progressed, this,
          [this, doing](int done, int planned, const QString& text) {
            progress_->setRange(0, planned);
            progress_->setValue(done);
            doing->setText(text);
          });
  connect(&workspace_, &Workspace::reported, this,
          [this](const QString& text) { statusBar()->showMessage(text, kMessageMs); });
}

void MainWindow::take_recording() {
  const Recording& recording = *session_.recording();
  choices_->clear();
  for (const Choice& choice : recording.choices) {
    choices_->addItem(choice.account != nullptr ? icon_of(choice.account->grade) : QIcon(),
                      shown(title_of(recording, choice)));
  }
  if (pages_->currentWidget() != timeline_) {
    pages_->setCurrentWidget(timeline_);
    arrange_docks();
    restoreState(QSettings().value("docks").toByteArray());
    tool_bar_->show();
  }
  timeline_->setFocus();
}

void MainWindow::refresh() {
  for (const auto& [action, needs] : actions_) {
    action->setEnabled(has(needs));
  }
  const Scene* scene = session_.scene();
  const Selection& selection = session_.selection();
  const QString name =
      workspace_.file().isEmpty() ? "unsaved recording" : QFileInfo(workspace_.file()).fileName();
  setWindowTitle(session_.recording() ? name + "[*] – halfdone" : "halfdone[*]");
  setWindowModified(workspace_.is_modified());
  if (scene != nullptr) {
    choices_->setCurrentIndex(static_cast<int>(scene->choice));
  }
  QString text = scene != nullptr && selection.slot != kNone
                     ? shown_briefly(sentence_of(*scene, selection.side, selection.slot))
                           .replace('\n', "  ·  ")
                     : "Press ? for the keys";
  status_->setText(session_.is_loading() ? "Loading…  " + text : text);
}

void MainWindow::search() {
  if (session_.scene() == nullptr || search_->text().isEmpty()) {
    return;
  }
  const Selection& selection = session_.selection();
  const Stop stop = renew(searching_);
  const auto scene = session_.shared_scene();
  const auto say = [this](const QString& text) { statusBar()->showMessage(text, kMessageMs); };
  say("Searching…");
  in_background(
      this, stop,
      [scene, stop,
       from = Match{selection.slot != kNone ? selection.side : scene->main_side(), selection.slot},
       text = search_->text()] { return find_next(*scene, from, text, stop); },
      [=, this](const Match& match) {
        if (scene != session_.shared_scene()) {
          search();
        } else if (match.slot == kNone) {
          say(scene->is_whole() ? "Nothing matches " + search_->text()
                                : "Nothing matches in the part that has loaded so far");
        } else {
          statusBar()->clearMessage();
          session_.select(match.side, match.slot);
        }
      },
      say);
}

void MainWindow::closeEvent(QCloseEvent* event) {
  if (workspace_.has_unsaved_work() && !may_close_) {
    event->ignore();
    workspace_.after_saving([this] {
      may_close_ = true;
      close();
    });
    return;
  }
  QSettings settings;
  settings.setValue("geometry", saveGeometry());
  if (session_.recording()) {
    settings.setValue("docks", saveState());
  }
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  event->setAccepted(event->mimeData()->urls().value(0).isLocalFile());
}

void MainWindow::dropEvent(QDropEvent* event) {
  workspace_.open(event->mimeData()->urls().value(0).toLocalFile());
}

}  // namespace halfdone::gui
