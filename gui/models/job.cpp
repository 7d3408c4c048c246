#include "gui/models/job.hpp"

#include <sys/prctl.h>

#include <QRegularExpression>
#include <csignal>

#include "gui/models/wording.hpp"
#include "recorder/launch/executable.hpp"

namespace halfdone::gui {
namespace {

constexpr qsizetype kMostLines = 40;
constexpr qint64 kLongestLine = 2000;
constexpr int kFailedStatus = 2;

}  // namespace

Job::Job() {
  process_.setProcessChannelMode(QProcess::MergedChannels);
  process_.setStandardInputFile(QProcess::nullDevice());
  process_.setChildProcessModifier([] { prctl(PR_SET_PDEATHSIG, SIGTERM); });
  connect(&process_, &QProcess::readyRead, this, &Job::read_lines);
  connect(&process_, &QProcess::finished, this, [this](int status, QProcess::ExitStatus how) {
    read_lines();
    Q_EMIT ended(how == QProcess::NormalExit && status != kFailedStatus, said_.join('\n'));
  });
  connect(&process_, &QProcess::errorOccurred, this, [this](QProcess::ProcessError error) {
    if (error == QProcess::FailedToStart) {
      Q_EMIT ended(false, "cannot start " + process_.program() + ": " + process_.errorString());
    }
  });
}

Job::~Job() {
  process_.disconnect(this);
  stop();
  process_.waitForFinished();
}

void Job::start(const QStringList& arguments, const QString& folder) {
  said_.clear();
  process_.setWorkingDirectory(folder);
  process_.start(QString::fromStdString(companion("bin/halfdone")),
                 QStringList{"explore", "--progress"} + arguments);
}

void Job::stop() {
  if (process_.processId() > 0) {
    kill(static_cast<pid_t>(process_.processId()), SIGTERM);
  }
}

void Job::read_lines() {
  static const QRegularExpression progress(
      R"(halfdone: ((\d+) of (\d+) injections?, \d+ findings?)$)");
  while (process_.canReadLine() || process_.bytesAvailable() > kLongestLine) {
    const QString line = shown(process_.readLine(kLongestLine).toStdString()).remove('\n');
    if (const auto match = progress.match(line); match.hasMatch()) {
      Q_EMIT progressed(match.captured(2).toInt(), match.captured(3).toInt(), match.captured(1));
    } else {
      said_ = said_.last(std::min(said_.size(), kMostLines - 1)) << line;
    }
  }
}

}  // namespace halfdone::gui
