#pragma once

#include <QDateTime>
#include <QTemporaryDir>
#include <QWidget>

#include "gui/models/job.hpp"
#include "gui/models/session.hpp"

namespace halfdone::gui {

// Opens, runs and saves, and asks first where it must. New runs go into a private copy of the
// recording, so the user's file changes only when it is saved.
class Workspace : public QObject {
  Q_OBJECT

 public:
  Workspace(Session& session, QWidget* window);
  ~Workspace() override;

  void open(const std::filesystem::path& file);
  void open(const QString& file);
  void open(const char* file) { open(std::filesystem::path(file)); }
  void ask_to_open();
  void save(bool choose_name, const std::function<void()>& then = {});
  // At once if nothing would be lost.
  void after_saving(const std::function<void()>& then);

  void explore_command();
  void explore_all(bool exhaustive = false);
  void cancel_here();
  // The selected injection's run, which is made if the recording lacks it.
  void show_or_run();
  void stop();

  void copy_replay_command();
  void copy_markdown();

  [[nodiscard]] const QString& file() const { return file_; }  // empty until it has been saved
  [[nodiscard]] bool is_modified() const { return is_modified_; }
  [[nodiscard]] bool is_busy() const {
    return is_preparing_ || job_.is_running() || session_.is_opening();
  }
  [[nodiscard]] bool is_running() const { return is_preparing_ || job_.is_running(); }
  [[nodiscard]] bool has_unsaved_work() const { return is_modified_ || job_.is_running(); }
  [[nodiscard]] static QStringList recent_files();

 Q_SIGNALS:
  void changed();
  void progressed(int done, int planned, const QString& text);
  void reported(const QString& text);

 private:
  struct Consent {
    bool to_run = false;
    bool to_reach_peers = false;
  };

  // What the user must know before the open recording is run.
  struct Checks {
    std::shared_ptr<const Recording> recording;
    bool is_own = false;
    QString peers;
    QString changed_source;
  };

  void adopt(const QString& file);
  void save_to(const QString& file, const std::function<void()>& then);
  void run_with_consent(const QStringList& arguments);
  void ask_consent(const QStringList& arguments, const Checks& checks);
  void start(const QStringList& arguments, const QString& folder = {});
  void take_result(bool has_result, const QString& said);
  void show_result(const std::shared_ptr<const Recording>& before, const QString& said);
  void write_to(const QString& file);
  [[nodiscard]] std::size_t saved_number() const;

  Session& session_;
  QWidget* window_;
  std::optional<QTemporaryDir> scratch_;
  Job job_;
  Stop preparing_;
  QString file_;
  QDateTime file_time_;
  QString result_;
  int results_ = 0;
  bool adds_ = false;  // the job in hand, to the open recording
  bool is_preparing_ = false;
  bool is_modified_ = false;
  bool was_stopped_ = false;
  std::size_t saved_findings_ = 0;
  std::string aimed_at_;
  Consent consent_;
  std::function<void()> offer_live_runs_;  // if the job in hand turns out to need them
};

}  // namespace halfdone::gui
