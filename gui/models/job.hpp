#pragma once

#include <QProcess>

namespace halfdone::gui {

// One `halfdone explore` at a time. It is a process of its own, so no run can take the window with
// it.
class Job : public QObject {
  Q_OBJECT

 public:
  Job();
  ~Job() override;

  void start(const QStringList& arguments, const QString& folder);
  // As Ctrl-C does, so what was found is kept.
  void stop();
  [[nodiscard]] bool is_running() const { return process_.state() != QProcess::NotRunning; }

 Q_SIGNALS:
  void progressed(int done, int planned, const QString& text);
  // `said` is the end of what halfdone and the program wrote, without the progress.
  void ended(bool has_result, const QString& said);

 private:
  void read_lines();

  QProcess process_;
  QStringList said_;
};

}  // namespace halfdone::gui
