#include "gui/views/workspace.hpp"

#include <fmt/format.h>

#include <QClipboard>
#include <QFileInfo>
#include <QGuiApplication>
#include <QSaveFile>
#include <QSettings>

#include "gui/models/background.hpp"
#include "gui/views/dialogs.hpp"
#include "recorder/launch/recording_file.hpp"
#include "replayer/analysis/peers.hpp"
#include "replayer/explore/merge.hpp"
#include "replayer/report/printable.hpp"
#include "replayer/report/report.hpp"
#include "replayer/runs/relaunch.hpp"

namespace halfdone::gui {
namespace {

constexpr qsizetype kMostRecent = 8;

QString name_of_path(const std::filesystem::path& path) { return QFile::decodeName(path.c_str()); }
std::filesystem::path path_of(const QString& name) { return QFile::encodeName(name).toStdString(); }

}  // namespace

Workspace::Workspace(Session& session, QWidget* window) : session_(session), window_(window) {
  connect(&job_, &Job::progressed, this, &Workspace::progressed);
  connect(&job_, &Job::ended, this, &Workspace::take_result);
  connect(&session, &Session::failed, this, [this](const QString& why) {
    if (window_->isVisible()) {
      tell(window_, "The recording cannot be read.", why);
    }
  });
}

Workspace::~Workspace() { renew(preparing_); }

QStringList Workspace::recent_files() {
  QStringList files = QSettings().value("recent").toStringList();
  files.removeIf([](const QString& file) { return !QFileInfo::exists(file); });
  return files;
}

void Workspace::adopt(const QString& file) {
  file_ = file;
  is_modified_ = false;
  saved_findings_ = session_.recording()->exploration.findings.size();
  QStringList recent = recent_files();
  recent.removeAll(QFileInfo(file).absoluteFilePath());
  recent.prepend(QFileInfo(file).absoluteFilePath());
  QSettings().setValue("recent", recent.mid(0, kMostRecent));
  Q_EMIT changed();
}

void Workspace::open(const QString& file) {
  after_saving([this, file] {
    session_.open(path_of(file), [this, file] {
      result_.clear();  // what is still running belongs to the recording before
      stop();
      consent_ = {};
      adopt(file);
      session_.choose(0);
    });
  });
}

void Workspace::ask_to_open() {
  ask_for_file(window_, false, QFileInfo(file_).path(),
               [this](const QString& file) { open(file); });
}

void Workspace::after_saving(const std::function<void()>& then) {
  if (!is_modified_) {
    then();
    return;
  }
  ask(window_, "This recording has runs that are not saved.", {},
      {{"&Save", [this, then] { save(false, then); }}, {"&Discard", then}});
}

void Workspace::save(bool choose_name, const std::function<void()>& then) {
  const auto save_to = [this, then](const QString& file) {
    try {
      write_to(file);
    } catch (const std::exception& error) {
      tell(window_, "The recording was not saved.", shown(error.what()));
      return;
    }
    adopt(file);
    Q_EMIT reported("Saved to " + file);
    if (then) {
      then();
    }
  };
  choose_name || file_.isEmpty()
      ? ask_for_file(window_, true, file_.isEmpty() ? "recording.halfdone" : file_, save_to)
      : save_to(file_);
}

void Workspace::write_to(const QString& file) {
  require_replaceable(path_of(file));
  QFile from(name_of_path(session_.recording()->path));
  QSaveFile to(file);
  const auto require = [](bool done, const QFileDevice& device) {
    if (!done) {
      throw std::runtime_error((device.fileName() + ": " + device.errorString()).toStdString());
    }
  };
  require(from.open(QIODevice::ReadOnly), from);
  require(to.open(QIODevice::WriteOnly) && to.setPermissions(QFile::ReadOwner | QFile::WriteOwner),
          to);
  while (!from.atEnd()) {
    const QByteArray part = from.read(1 << 20);
    require(!part.isEmpty(), from);
    to.write(part);
  }
  require(to.commit(), to);
}

void Workspace::explore_command() {
  after_saving([this] {
    ask_for_command(window_, [this](const QString& command, const QString& folder, bool live) {
      QSettings().setValue("command", command);
      adds_ = false;
      aimed_at_.clear();
      start({live ? "--live" : "--offline", "--", "/bin/sh", "-c", command}, folder);
    });
  });
}

void Workspace::explore_all() {
  if (!is_busy()) {
    aimed_at_.clear();
    run_with_consent({});
  }
}

void Workspace::cancel_here() {
  const Slot boundary = session_.selected_boundary();
  if (boundary == kNone || is_busy()) {
    return;
  }
  const Scene& scene = *session_.scene();
  aimed_at_ = session_.selection().injection.empty() ? scene.boundary_id(boundary)
                                                     : session_.selection().injection;
  if (aimed_at_.empty()) {
    aimed_at_ =
        fmt::format("{}:{}", scene.process(), scene.lanes(kBaseline).points[boundary].event);
  }
  run_with_consent({"--cancel-at=" + QString::fromStdString(aimed_at_)});
}

void Workspace::show_or_run() {
  const Recording& recording = *session_.recording();
  const std::string& injection = session_.selection().injection;
  const auto choice = recording.choice_for(injection);
  choice&& recording.choices[*choice].account->injection.id == injection ? session_.choose(*choice)
                                                                         : cancel_here();
}

// Both checks read the whole file.
void Workspace::run_with_consent(const QStringList& arguments) {
  is_preparing_ = true;
  Q_EMIT changed();
  Q_EMIT progressed(0, 0, "checking the recording");
  const auto done = [this] {
    is_preparing_ = false;
    Q_EMIT changed();
  };
  in_background(
      this, renew(preparing_),
      [recording = session_.recording()] {
        return std::pair(
            recording->reader.sealed_by(user_key()),
            shown(fmt::format("{}", fmt::join(find_peers(recording->baseline).outside, "\n"))));
      },
      [=, this](const std::pair<bool, QString>& facts) {
        done();
        ask_consent(arguments, facts.first, facts.second);
      },
      [=, this](const QString& why) {
        done();
        tell(window_, "The recording cannot be run.", why);
      });
}

void Workspace::ask_consent(const QStringList& arguments, bool is_own, const QString& peers) {
  const Recording& recording = *session_.recording();
  const auto agree = [=, this](bool Consent::* what) {
    return [=, this] {
      consent_.*what = true;
      ask_consent(arguments, is_own, peers);
    };
  };
  if (!is_own && !consent_.to_run) {
    ask(window_, "This recording was not made by you. Running it executes this, with your rights:",
        shown(describe_launch(command_here(recording.baseline.run.command),
                              variables_of(recording.baseline))),
        {{"&Run it", agree(&Consent::to_run)}});
  } else if (!peers.isEmpty() && !consent_.to_reach_peers) {
    ask(window_,
        "The program talks to these. Run it again against them, cancelling its requests half way?",
        peers, {{"&Run it", agree(&Consent::to_reach_peers)}});
  } else {
    adds_ = true;
    // The file may have changed since it was opened, so halfdone is told only what the user has
    // agreed to.
    start(arguments + (consent_.to_run ? QStringList{"--trust"} : QStringList()) +
          QStringList{"--add", consent_.to_reach_peers ? "--live" : "--offline",
                      QFileInfo(name_of_path(recording.path)).absoluteFilePath()});
  }
}

void Workspace::start(const QStringList& arguments, const QString& folder) {
  if (!scratch_ || !scratch_->isValid()) {
    scratch_.emplace();
  }
  if (!scratch_->isValid()) {
    tell(window_, "There is no folder for the new runs.", scratch_->errorString());
    return;
  }
  result_ = scratch_->filePath(QString("%1.halfdone").arg(++results_));
  job_.start(QStringList{"-o", result_} + arguments, folder);
  Q_EMIT changed();
  Q_EMIT progressed(0, 0, adds_ ? "starting" : "recording the baseline");
}

void Workspace::stop() {
  renew(preparing_);
  is_preparing_ = false;
  job_.stop();
  Q_EMIT changed();
}

void Workspace::take_result(bool has_result, const QString& said) {
  Q_EMIT changed();
  if (result_.isEmpty()) {
    return;
  }
  if (!has_result) {
    said.isEmpty() ? Q_EMIT reported("Stopped") : tell(window_, "Nothing was run.", said);
    return;
  }
  session_.open(path_of(result_), [this, said, before = session_.recording()] {
    if (before && name_of_path(before->path).startsWith(scratch_->path() + '/')) {
      QFile::remove(name_of_path(before->path));
    }
    is_modified_ = true;
    if (!adds_) {
      file_.clear();
      consent_ = {};
      saved_findings_ = 0;
    }
    Q_EMIT changed();
    show_result(adds_ ? before : nullptr, said);
  });
}

void Workspace::show_result(const std::shared_ptr<const Recording>& before, const QString& said) {
  const Recording& now = *session_.recording();
  const RunId known = before ? last_run(before->exploration) : 0;
  const auto fresh = std::ranges::find_if(now.choices, [&](const Choice& choice) {
    return choice.account != nullptr && choice.account->witness > known;
  });
  session_.choose(fresh != now.choices.end() ? fresh - now.choices.begin() : 0);
  Q_EMIT reported(shown(describe_sweep(now.exploration)).section('\n', 0, 0));
  if (fresh == now.choices.end() && !aimed_at_.empty()) {
    const auto doubtful =
        std::ranges::find_if(now.exploration.verdicts, [&](const Verdict& verdict) {
          return verdict.grade == Grade::inconclusive &&
                 verdict.injection.id.starts_with(aimed_at_);
        });
    tell(window_, "No run came of it.",
         !now.exploration.shortfall.empty() ? shown(now.exploration.shortfall)
         : doubtful != now.exploration.verdicts.end()
             ? shown(doubtful->reason)
             : "Nothing waits at this boundary, so there is nothing to cancel.");
  } else if (!before && now.baseline.run.ending != Ending{Ending::How::exited, 0}) {
    tell(window_, "The command did not pass, so nothing was injected.", said);
  }
}

// A run that the saved file lacks can only be made again.
std::size_t Workspace::saved_number() const {
  const std::size_t number = session_.recording()->choices[session_.scene()->choice].number;
  return number <= saved_findings_ ? number : 0;
}

void Workspace::copy_replay_command() {
  if (file_.isEmpty()) {
    save(true, [this] { copy_replay_command(); });
    return;
  }
  const Scene& scene = *session_.scene();
  const std::string file = path_of(QFileInfo(file_).absoluteFilePath());
  const std::string line =
      scene.account() != nullptr
          ? replay_command_line(file, *scene.account(), saved_number())
          : shell_words({"halfdone", "replay", file, "--process", std::to_string(scene.process())});
  QGuiApplication::clipboard()->setText(shown(line));
  Q_EMIT reported("Copied: " + shown(line));
}

void Workspace::copy_markdown() {
  const Recording& recording = *session_.recording();
  const Context context{
      path_of(file_.isEmpty() ? "recording.halfdone" : QFileInfo(file_).fileName()),
      recording.directory(), recording.sources};
  QGuiApplication::clipboard()->setText(
      QString::fromStdString(as_markdown(*session_.scene()->account(), saved_number(),
                                         recording.exploration.verdicts.size(), context)));
  Q_EMIT reported("Copied as Markdown");
}

}  // namespace halfdone::gui
