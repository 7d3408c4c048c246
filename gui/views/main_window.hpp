#pragma once

#include <QMainWindow>

#include "gui/views/workspace.hpp"

class QComboBox;
class QLabel;
class QLineEdit;
class QProgressBar;
class QStackedWidget;

namespace halfdone::gui {

class TimelineView;

class MainWindow : public QMainWindow {
 public:
  MainWindow();
  ~MainWindow() override;

  Session& session() { return session_; }
  Workspace& workspace() { return workspace_; }
  TimelineView& timeline() { return *timeline_; }

 protected:
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  enum class Needs : std::uint8_t {
    nothing,
    idleness,
    scene,
    account,
    runnable,
    job,
    past,
    future,
    findings
  };

  // main_window_actions.cpp
  QAction* add(QMenu* menu, const QString& text, const QList<QKeySequence>& keys, Needs needs,
               const std::function<void()>& act);
  void add_file_menu();
  void add_edit_menu();
  void add_view_menu();
  void add_go_menu();
  void add_run_menu();
  void add_tool_bar();
  [[nodiscard]] bool has(Needs needs) const;

  void add_docks();
  void add_status_bar();
  void arrange_docks();
  void take_recording();
  void refresh();
  void search();

  Session session_;
  Workspace workspace_;
  QStackedWidget* pages_;
  TimelineView* timeline_;
  QComboBox* choices_;
  QLineEdit* search_;
  QLabel* status_;
  QProgressBar* progress_;
  QToolBar* tool_bar_ = nullptr;
  std::vector<QDockWidget*> docks_;
  std::vector<std::pair<QAction*, Needs>> actions_;
  Stop searching_;
  bool may_close_ = false;
};

}  // namespace halfdone::gui
