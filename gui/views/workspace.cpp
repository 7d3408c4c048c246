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

constexpr const char* kReachPeers =
    "The program talks to these. Run it again against them, cancelling its requests half way?";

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
  file_time_ = QFileInfo(file).lastModified();
  is_modified_ = false;
  saved_findings_ = session_.recording()->exploration.findings.size();
  QStringList recent = recent_files();
  recent.removeAll(QFileInfo(file).absoluteFilePath());
  recent.prepend(QFileInfo(file).absoluteFilePath());
  QSettings().setValue("recent", recent.mid(0, kMostRecent));
  Q_EMIT changed();
}

void Workspace::open(const QString& file) { open(path_of(file)); }

void Workspace::open(const std::filesystem::path& file) {
  after_saving([this, file] {
    result_.clear();  // what is still running belongs to the recording before
    stop();
    session_.open(file, [this, file] {
      consent_ = {};
      adopt(name_of_path(file));
      session_.choose(0);
    });
  });
}

void Workspace::ask_to_open() {
  ask_for_file(window_, false, QFileInfo(file_).path(),
               [this](const QString& file) { open(file); });
}

void Workspace::after_saving(const std::function<void()>& then) {
  if (job_.is_running()) {
    ask(window_,
        is_modified_ ? "Runs are still being made, and earlier ones are not saved."
                     : "Runs are still being made.",
        {}, {{"&Stop, and look at them", [this] { stop(); }}, {"&Discard", then}});
  } else if (is_modified_) {
    ask(window_, "This recording has runs that are not saved.", {},
        {{"&Save", [this, then] { save(false, then); }}, {"&Discard", then}});
  } else {
    then();
  }
}

void Workspace::save(bool choose_name, const std::function<void()>& then) {
  if (choose_name || file_.isEmpty()) {
    ask_for_file(window_, true, file_.isEmpty() ? "recording.halfdone" : file_,
                 [this, then](const QString& file) { save_to(file, then); });
  } else if (QFileInfo::exists(file_) && QFileInfo(file_).lastModified() != file_time_) {
    ask(window_, file_ + " has been replaced since it was opened.", {},
        {{"Save &as…", [this, then] { save(true, then); }},
         {"&Overwrite it", [this, then] { save_to(file_, then); }}});
  } else {
    save_to(file_, then);
  }
}

void Workspace::save_to(const QString& file, const std::function<void()>& then) {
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
}

void Workspace::write_to(const QString& file) {
  require_replaceable(path_of(file));
  QFile from(name_of_path(session_.recording()->lasting_path()));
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

void Workspace::explore_all(bool exhaustive) {
  if (!is_busy()) {
    aimed_at_.clear();
    run_with_consent(exhaustive ? QStringList{"--exhaustive"} : QStringList());
  }
}

void Workspace::cancel_here() {
  const Slot boundary = session_.selected_boundary();
  if (boundary == kNone) {
    Q_EMIT reported(
        "First select a boundary of the baseline: click a circle or a diamond, or press . or ,");
  }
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
  if (choice && recording.choices[*choice].account->injection.id == injection) {
    session_.choose(*choice);
  } else {
    cancel_here();
  }
}

// The checks read the whole file.
void Workspace::run_with_consent(const QStringList& arguments) {
  offer_live_runs_ = nullptr;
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
        return Checks{
            recording, recording->reader.sealed_by(user_key()),
            shown(fmt::format("{}", fmt::join(find_peers(recording->baseline).outside, "\n"))),
            shown(changed_source(recording->sources).value_or(""))};
      },
      [=, this](const Checks& checks) {
        done();
        ask_consent(arguments, checks);
      },
      [=, this](const QString& why) {
        done();
        tell(window_, "The recording cannot be run.", why);
      });
}

void Workspace::ask_consent(const QStringList& arguments, const Checks& checks) {
  const Recording& recording = *checks.recording;
  const auto if_still_open = [=, this](const std::function<void()>& then) {
    return [=, this] {
      if (checks.recording == session_.recording() && !is_busy()) {
        then();
      }
    };
  };
  const auto agree = [&](bool Consent::* what) {
    return if_still_open([=, this] {
      consent_.*what = true;
      ask_consent(arguments, checks);
    });
  };
  QStringList given{consent_.to_reach_peers ? "--live" : "--offline",
                    name_of_path(recording.lasting_path())};
  if (consent_.to_run) {
    given << "--trust";
  }
  if (!checks.is_own && !consent_.to_run) {
    ask(window_, "This recording was not made by you. Running it executes this, with your rights:",
        shown(describe_launch(command_here(recording.baseline.run.command),
                              variables_of(recording.baseline))),
        {{"&Run it", agree(&Consent::to_run)}});
  } else if (!checks.peers.isEmpty() && !consent_.to_reach_peers &&
             !checks.changed_source.isEmpty()) {
    ask(window_, kReachPeers, checks.peers, {{"&Run it", agree(&Consent::to_reach_peers)}});
  } else if (!checks.changed_source.isEmpty()) {
    const auto afresh = if_still_open([=, this] {
      adds_ = false;
      aimed_at_.clear();
      start(QStringList{"--afresh"} + given);
    });
    ask(window_,
        checks.changed_source +
            " has changed since this was recorded, so its boundaries no longer hold. Record and "
            "explore the command afresh?",
        {}, {{"&Explore afresh", [this, afresh] { after_saving(afresh); }}});
  } else {
    adds_ = true;
    if (!checks.peers.isEmpty() && !consent_.to_reach_peers) {
      offer_live_runs_ = [=, this] {
        ask(window_, QString("Some runs left the recording. ") + kReachPeers, checks.peers,
            {{"&Run it", [=, this] {
                consent_.to_reach_peers = true;
                run_with_consent(arguments);
              }}});
      };
    }
    start(arguments + QStringList{"--add"} + given);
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
  was_stopped_ = false;
  result_ = scratch_->filePath(QString("%1.halfdone").arg(++results_));
  job_.start(QStringList{"-o", result_} + arguments, folder);
  Q_EMIT changed();
  Q_EMIT progressed(0, 0, adds_ ? "starting" : "recording the baseline");
}

void Workspace::stop() {
  renew(preparing_);
  is_preparing_ = false;
  was_stopped_ = true;
  job_.stop();
  Q_EMIT changed();
}

void Workspace::take_result(bool has_result, const QString& said) {
  Q_EMIT changed();
  if (result_.isEmpty()) {
    return;
  }
  if (!has_result) {
    was_stopped_ ? Q_EMIT reported("Stopped") : tell(window_, "Nothing was run.", said);
    return;
  }
  session_.open(
      path_of(result_),
      [this, said, before = session_.recording()] {
        if (before && name_of_path(before->path).startsWith(scratch_->path() + '/')) {
          QFile::remove(name_of_path(before->path));
        }
        const Exploration& now = session_.recording()->exploration;
        is_modified_ = adds_ ? is_modified_ || now != before->exploration : !now.verdicts.empty();
        if (!adds_) {
          file_.clear();
          consent_ = {};
          saved_findings_ = 0;
        }
        Q_EMIT changed();
        show_result(adds_ ? before : nullptr, said);
      },
      adds_);
}

void Workspace::show_result(const std::shared_ptr<const Recording>& before, const QString& said) {
  const Recording& now = *session_.recording();
  const RunId known = before ? last_run(before->exploration) : 0;
  auto fresh = std::ranges::find_if(
      now.choices, [&](const Choice& choice) { return choice.injected() > known; });
  if (fresh == now.choices.end() && !aimed_at_.empty()) {
    fresh = std::ranges::find_if(now.choices, [&](const Choice& choice) {
      return choice.account != nullptr && choice.account->injection.id.starts_with(aimed_at_);
    });
  }
  session_.choose(fresh != now.choices.end() ? fresh - now.choices.begin() : 0);
  Q_EMIT reported((was_stopped_ ? "Stopped. " : "") +
                  shown(describe_sweep(now.exploration)).section('\n', 0, 0));
  if (was_stopped_) {
    return;
  }
  const auto needs_peers = [&](const Verdict& verdict) {
    return verdict.grade == Grade::inconclusive && verdict.injection.id.starts_with(aimed_at_) &&
           verdict.reason.ends_with("--live");
  };
  if (const auto offer = std::exchange(offer_live_runs_, nullptr);
      before && offer && std::ranges::any_of(now.exploration.verdicts, needs_peers)) {
    offer();
  } else if (fresh == now.choices.end() && !aimed_at_.empty()) {
    const auto doubtful =
        std::ranges::find_if(now.exploration.verdicts, [&](const Verdict& verdict) {
          return verdict.grade == Grade::inconclusive &&
                 verdict.injection.id.starts_with(aimed_at_);
        });
    const QString shortfall = said.section("no full answer: ", 1);
    tell(window_, "No run came of it.",
         doubtful != now.exploration.verdicts.end() ? shown(doubtful->reason)
         : !shortfall.isEmpty()                     ? shortfall
                                : "Nothing waits at this boundary, so there is nothing to cancel.");
  } else if (!now.has_passed()) {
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
