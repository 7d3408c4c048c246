// The window's menus, keys and tool bar.
#include <QActionGroup>
#include <QComboBox>
#include <QDockWidget>
#include <QLineEdit>
#include <QMenuBar>
#include <QSettings>
#include <QToolBar>

#include "gui/views/dialogs.hpp"
#include "gui/views/main_window.hpp"
#include "gui/views/theme.hpp"
#include "gui/views/timeline_view.hpp"

namespace halfdone::gui {
namespace {

constexpr double kZoomOfKey = 1.3;
constexpr double kPanOfKey = 0.1;

}  // namespace

QAction* MainWindow::add(QMenu* menu, const QString& text, const QList<QKeySequence>& keys,
                         Needs needs, const std::function<void()>& act) {
  QAction* action = menu->addAction(text);
  action->setObjectName(QString(text).remove('&').remove("…"));
  action->setShortcuts(keys);
  action->setToolTip(keys.isEmpty() ? action->objectName()
                                    : action->objectName() + " (" +
                                          keys.front().toString(QKeySequence::NativeText) + ")");
  connect(action, &QAction::triggered, this, act);
  return actions_.emplace_back(action, needs).first;
}

bool MainWindow::has(Needs needs) const {
  const Scene* scene = session_.scene();
  switch (needs) {
    case Needs::nothing:
      return true;
    case Needs::idleness:
      return !workspace_.is_busy();
    case Needs::job:
      return workspace_.is_running();
    case Needs::scene:
      return scene != nullptr;
    case Needs::account:
      return scene != nullptr && scene->account() != nullptr;
    case Needs::runnable:
      return scene != nullptr && !workspace_.is_busy() && scene->recording->has_passed();
    case Needs::findings:
      return scene != nullptr && !scene->recording->exploration.findings.empty();
    default:
      return scene != nullptr && session_.can_go(needs == Needs::past ? -1 : 1);
  }
}

void MainWindow::add_file_menu() {
  QMenu* menu = menuBar()->addMenu("&File");
  add(menu, "&Open…", {{"Ctrl+O"}}, Needs::nothing, [this] { workspace_.ask_to_open(); });
  QMenu* recent = menu->addMenu("Open &recent");
  connect(menu, &QMenu::aboutToShow, this, [this, recent] {
    recent->clear();
    for (const QString& file : Workspace::recent_files()) {
      connect(recent->addAction(QString(file).replace('&', "&&")), &QAction::triggered, this,
              [this, file] { workspace_.open(file); });
    }
    recent->setEnabled(!recent->isEmpty());
  });
  add(menu, "&Explore a command…", {{"Ctrl+E"}}, Needs::idleness,
      [this] { workspace_.explore_command(); });
  menu->addSeparator();
  add(menu, "&Save", {{"Ctrl+S"}}, Needs::scene, [this] { workspace_.save(false); });
  add(menu, "Save &as…", {{"Ctrl+Shift+S"}}, Needs::scene, [this] { workspace_.save(true); });
  menu->addSeparator();
  add(menu, "&Quit", {{"Ctrl+Q"}}, Needs::nothing, [this] { close(); });
}

void MainWindow::add_edit_menu() {
  QMenu* menu = menuBar()->addMenu("&Edit");
  add(menu, "Copy the &replay command", {{"R"}}, Needs::scene,
      [this] { workspace_.copy_replay_command(); });
  add(menu, "Copy as &Markdown", {{"M"}}, Needs::account, [this] { workspace_.copy_markdown(); });
  menu->addSeparator();
  add(menu, "&Search", {{"/"}, {"Ctrl+F"}}, Needs::scene, [this] {
    search_->setFocus();
    search_->selectAll();
  });
  add(menu, "&Next match", {{"F3"}}, Needs::scene, [this] { search(); });
}

void MainWindow::add_view_menu() {
  QMenu* menu = menuBar()->addMenu("&View");
  // About the selection, if that is in view.
  const auto zoom = [this](double factor) {
    const Selection& selection = session_.selection();
    const Range& view = session_.view();
    const double about = selection.slot != kNone
                             ? (session_.position(selection.side, selection.slot) - view.first) /
                                   (view.last - view.first)
                             : -1;
    session_.zoom(factor, about >= 0 && about <= 1 ? about : 0.5);
  };
  add(menu, "Zoom &in", {{"W"}, {"+"}, {"="}}, Needs::scene, [zoom] { zoom(kZoomOfKey); });
  add(menu, "Zoom &out", {{"S"}, {"-"}}, Needs::scene, [zoom] { zoom(1 / kZoomOfKey); });
  add(menu, "Pan &left", {{"A"}}, Needs::scene, [this] { session_.pan(-kPanOfKey); });
  add(menu, "Pan &right", {{"D"}}, Needs::scene, [this] { session_.pan(kPanOfKey); });
  add(menu, "&Fit the whole run", {{"F"}}, Needs::scene, [this] {
    session_.fit_all();
  })->setIconText("Fit all");
  add(menu, "Fit the &story", {{"Shift+F"}}, Needs::account, [this] {
    session_.fit_story();
  })->setIconText("Fit story");
  menu->addSeparator();
  add(menu, "&Time axis", {{"T"}}, Needs::scene, [this] {
    session_.set_by_time(!session_.is_by_time());
  })->setCheckable(true);
  QAction* lanes = add(menu, "&All lanes", {{"L"}}, Needs::account,
                       [this] { timeline_->show_all_lanes(!timeline_->shows_all_lanes()); });
  lanes->setCheckable(true);
  connect(timeline_, &TimelineView::lanes_changed, lanes,
          [this, lanes] { lanes->setChecked(timeline_->shows_all_lanes()); });
  menu->addSeparator();
  add(menu, "Timeline", {{"Esc"}, {"0"}, {"Alt+0"}}, Needs::scene, [this] {
    activateWindow();
    timeline_->setFocus();
  });
  for (int number = 1; QDockWidget * dock : docks_) {
    const QString key = QString::number(number++);
    add(menu, dock->windowTitle(), {key, "Alt+" + key}, Needs::scene, [dock] {
      dock->show();
      dock->raise();
      dock->activateWindow();
      dock->widget()->setFocus();
    });
  }
  add(menu, "Reset the &panels", {}, Needs::scene, [this] { arrange_docks(); });
  QMenu* themes = menu->addMenu("T&heme");
  auto* group = new QActionGroup(this);
  for (const auto& [text, name] :
       {std::pair("As the d&esktop", ""), {"&Light", "light"}, {"&Dark", "dark"}}) {
    QAction* action =
        group->addAction(add(themes, text, {}, Needs::nothing, [this, name = QString(name)] {
          QSettings().setValue("theme", name);
          apply_theme(name);
          update();
        }));
    action->setCheckable(true);
    action->setChecked(QSettings().value("theme").toString() == name);
  }
}

void MainWindow::add_go_menu() {
  QMenu* menu = menuBar()->addMenu("&Go");
  add(menu, "&Back", {{"Alt+Left"}}, Needs::past, [this] { session_.go(-1); })->setIconText("←");
  add(menu, "&Forward", {{"Alt+Right"}}, Needs::future, [this] {
    session_.go(1);
  })->setIconText("→");
  menu->addSeparator();
  add(menu, "Previous boundary", {{","}, {"["}}, Needs::scene,
      [this] { session_.step_boundary(-1); });
  add(menu, "Next boundary", {{"."}, {"]"}}, Needs::scene, [this] { session_.step_boundary(1); });
  add(menu, "&Previous finding", {{"P"}}, Needs::findings, [this] { session_.step_finding(-1); });
  add(menu, "&Next finding", {{"N"}}, Needs::findings, [this] { session_.step_finding(1); });
  add(menu, "Choose a &run", {{"G"}}, Needs::scene, [this] { choices_->showPopup(); });
}

void MainWindow::add_run_menu() {
  QMenu* menu = menuBar()->addMenu("&Run");
  add(menu, "&Cancel here", {{"C"}}, Needs::runnable, [this] {
    workspace_.cancel_here();
  })->setToolTip("Run again, cancelling at the selected boundary (C)");
  add(menu, "Explore &all", {{"Ctrl+R"}}, Needs::runnable, [this] { workspace_.explore_all(); });
  add(menu, "Explore e&xhaustively", {}, Needs::runnable, [this] { workspace_.explore_all(true); });
  add(menu, "&Stop", {{"Ctrl+."}}, Needs::job, [this] { workspace_.stop(); });
  add(menuBar()->addMenu("&Help"), "&Keys", {{"?"}, {"F1"}}, Needs::nothing, [this] {
    QList<QAction*> all;
    std::ranges::transform(actions_, std::back_inserter(all), &std::pair<QAction*, Needs>::first);
    show_keys(this, all);
  });
}

void MainWindow::add_tool_bar() {
  tool_bar_ = addToolBar("Tools");
  tool_bar_->setObjectName("Tools");
  tool_bar_->setMovable(false);
  tool_bar_->hide();
  const auto add_all = [this](QWidget* to, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      to->addAction(findChild<QAction*>(name));
    }
  };
  choices_->setAccessibleName("Run");
  choices_->setMinimumContentsLength(30);
  choices_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  tool_bar_->addWidget(choices_);
  add_all(tool_bar_, {"Back", "Forward"});
  tool_bar_->addSeparator();
  add_all(tool_bar_, {"Cancel here", "Explore all"});
  tool_bar_->addSeparator();
  add_all(tool_bar_, {"Fit the story", "Fit the whole run", "Time axis", "All lanes"});
  auto* space = new QWidget;
  space->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  tool_bar_->addWidget(space);
  search_->setAccessibleName("Search");
  search_->setPlaceholderText("Search bytes, code, names, ids  ( / )");
  search_->setMaximumWidth(40 * fontMetrics().horizontalAdvance('x'));
  tool_bar_->addWidget(search_);
  timeline_->setContextMenuPolicy(Qt::ActionsContextMenu);
  add_all(timeline_, {"Cancel here", "Fit the story", "Fit the whole run",
                      "Copy the replay command", "Copy as Markdown"});
}

}  // namespace halfdone::gui
