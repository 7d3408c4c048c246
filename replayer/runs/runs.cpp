#include "replayer/runs/runs.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "recorder/probe/clock.hpp"
#include "replayer/runs/log_file.hpp"
#include "replayer/runs/relaunch.hpp"
#include "replayer/runs/sandbox.hpp"
#include "replayer/runs/stage.hpp"

namespace halfdone {

using world::Mode;

std::chrono::steady_clock::time_point time_limit_beside(const Run& run) {
  return std::chrono::steady_clock::now() +
         std::chrono::nanoseconds((30 * probe::kSecond) + (10 * run.duration));
}

Run record(const Launch& launch, RunSink& sink) {
  return supervise(launch, {}, SharedMemory(), sink);
}

Run record_baseline(Launch launch, const Survey& survey, RunSink& sink) {
  const Stage stage(Mode::baseline, survey);
  launch.leaves_nothing = true;
  return supervise(launch, {.survey = survey}, stage.memory, sink);
}

Ending replay(Launch launch, const RecordedRun& recorded, ProcessId process,
              const ReplayOptions& options, RecordedRun& result) {
  const Survey survey = options.survey.value_or(recorded.run.survey);
  const Stage stage(Mode::replay, survey);
  stage.brief.errand.inspections = options.inspections;
  const std::filesystem::path log = stage.scratch.path() / "log";
  write_replay_log(log, recorded, process);
  set_text(stage.brief.log, log.native());
  const Command& original = recorded.processes.at(process).process.command;
  if (options.launched && !original.arguments.empty()) {
    set_text(stage.brief.program, world::program_name(original.arguments.front()));
  }
  stage.memory.control().outcome_only = options.outcome_only;
  stage.brief.checks_model = std::getenv("HALFDONE_CHECK_MODEL") != nullptr;

  const Ruleset files = Ruleset::for_files(stage.files);
  launch.detached = true;  // only the log may give it signals, so Ctrl-C would do nothing
  launch.leaves_nothing = true;
  launch.confine = [&] { return confine_replay(files); };
  const Run run = supervise(launch, {.injection = recorded.run.injection, .survey = survey},
                            stage.memory, result);
  std::optional<Ending> ending;
  for (const auto& [id, one] : result.processes) {
    ending = one.process.pid == stage.brief.replayed_pid ? one.process.ending : ending;
  }
  if (ending) {
    return *ending;
  }
  if (run.ending.how == Ending::How::stopped) {
    return run.ending;
  }
  throw std::runtime_error(fmt::format("the recording is of {}, and {} started no such program",
                                       original.executable, launch.command.executable));
}

Ending replay_quietly(const RecordedRun& recorded, ProcessId process, const ReplayOptions& options,
                      RecordedRun& result) {
  Launch launch = replay_launch(recorded, process);
  launch.standard_streams.fill(nowhere());
  launch.stop_at = time_limit_beside(recorded.run);
  return replay(launch, recorded, process, options, result);
}

RecordedRun resurvey(RecordedRun recorded, const Survey& survey) {
  const std::vector<const RecordedProcess*> wanted = processes_to_explore(recorded);
  const bool has_python =
      std::ranges::any_of(wanted, [](const RecordedProcess* one) { return !one->process.native; });
  for (auto& [id, process] : recorded.processes) {
    // The replay of a fork would hold its parent's events too.
    const bool is_wanted =
        std::ranges::count(wanted, &process) > 0 ||
        (process.process.native && process.process.ending.is_success() && !has_python);
    if (!is_wanted || process.process.forked) {
      continue;
    }
    RecordedRun replayed;
    const Ending ending = replay_quietly(recorded, id, {.survey = survey}, replayed);
    const std::vector<Notice> notices = replayed.notices();
    const auto divergence = std::ranges::find(notices, NoticeKind::divergence, &Notice::kind);
    if (divergence != notices.end() ||
        (ending != process.process.ending && process.process.ending.how != Ending::How::replaced)) {
      throw std::runtime_error(divergence != notices.end() ? divergence->text
                                                           : "it ends in another way");
    }
    RecordedProcess& detailed = replayed.processes.begin()->second;
    // Its own remarks say what the debug information lacks.
    if (!process.process.native) {
      detailed.definitions.notices.clear();
    }
    std::ranges::move(process.definitions.notices,
                      std::back_inserter(detailed.definitions.notices));
    process.definitions = std::move(detailed.definitions);
    process.events = std::move(detailed.events);
    process.process.tasks = detailed.process.tasks;
  }
  recorded.run.survey = survey;
  return recorded;
}

int nowhere() {
  static const Descriptor null(
      checked(open("/dev/null", O_RDWR | O_CLOEXEC), "cannot open /dev/null"));
  return null.get();
}

}  // namespace halfdone
