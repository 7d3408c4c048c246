#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "recorder/launch/executable.hpp"
#include "recorder/launch/interrupt.hpp"
#include "recorder/launch/recording_file.hpp"
#include "replayer/analysis/text.hpp"
#include "replayer/cli/commands.hpp"
#include "replayer/cli/consent.hpp"
#include "replayer/cli/run_summary.hpp"
#include "replayer/cli/terminal.hpp"
#include "replayer/explore/plan.hpp"
#include "replayer/runs/live_runner.hpp"
#include "replayer/runs/offline_runner.hpp"
#include "replayer/runs/relaunch.hpp"
#include "replayer/runs/runs.hpp"

namespace halfdone::cli {
namespace {

// The recorded launch once the user trusts it, or else the user's own command.
Launch choose_launch(const Reader& reader, const Options& options, const Command& recorded,
                     std::vector<Variable> variables, const RecordedRun& run = RecordedRun()) {
  if (options.command.empty()) {
    const Command command = command_here(recorded);
    require_trust(reader, options, command, variables, run);
    return {.command = command, .environment = environment_with(variables)};
  }
  std::erase_if(variables, can_load_code);
  return {.command = find_command(options.command), .environment = environment_with(variables)};
}

std::unique_ptr<RecordingFile> open_output(const Options& options) {
  return options.output.empty() ? nullptr : std::make_unique<RecordingFile>(options.output);
}

void save(RecordingFile* file, const RecordedRun& run) {
  if (file != nullptr) {
    run.copy_to(*file->sink_for(0));
    file->finish();
  }
}

bool has_diverged(const RecordedRun& run) {
  return std::ranges::count(run.notices(), NoticeKind::divergence, &Notice::kind) > 0;
}

int replay_exactly(const Reader& reader, const Options& options, RunId id, ProcessId process) {
  const RecordedRun recorded = RecordedRun::outline(reader, id);
  if (process == 0) {
    process = main_process(recorded);
  } else if (!recorded.processes.contains(process)) {
    throw std::runtime_error(
        fmt::format("{} has no process {}; halfdone show lists them", options.file, process));
  }
  const auto chain = recorded.fork_chain(process);
  const Launch launch =
      choose_launch(reader, options, chain.front()->process.command, variables_of(chain));
  const auto file = open_output(options);

  interrupt::install();
  const OrphanKeeper orphans;
  RecordedRun replayed;
  const Ending ending =
      replay(launch, recorded, process,
             {.launched = !options.command.empty(), .outcome_only = file == nullptr}, replayed);
  save(file.get(), replayed);
  say_notices(replayed.notices());
  const Ending& original = chain.back()->process.ending;
  if (has_diverged(replayed)) {
    for (const Notice& notice : chain.back()->definitions.notices) {
      if (notice.kind == NoticeKind::unfollowed) {
        say("while it was recorded, " + notice.text);
      }
    }
    return probe::kFailedStatus;
  }
  if (ending != original && original.how != Ending::How::replaced && interrupt::received() == 0) {
    throw std::runtime_error(
        fmt::format("the replay diverged: the program {}, and in the recording it {}",
                    describe_ending(ending), describe_ending(original)));
  }
  if (ending.how == Ending::How::hung) {
    say_hangs(RecordedRun::read(reader, id));
  }
  return exit_status(ending);
}

// It is tried with no output first, so that the user sees only the run that counts.
std::optional<std::string> why_not_offline(const RecordedRun& baseline, Launch launch,
                                           const RunRequest& request) {
  launch.standard_streams.fill(nowhere());
  OfflineRunner runner(baseline, launch, false);
  if (auto obstacle = runner.obstacle(request.process)) {
    return obstacle;
  }
  const std::optional<std::string> departure = departure_of(runner.run(request).run);
  return departure ? std::optional("the run left the recording: " + *departure) : std::nullopt;
}

// Makes a new run along the baseline, with or without an injection. It is live unless that would
// reach an outside peer for which the recording can stand in.
int run_anew(const Reader& reader, const Options& options, const std::string& injection) {
  const RecordedRun baseline = RecordedRun::read(reader, 0);
  std::optional<PlannedInjection> planned;
  for (const auto& [id, process] : baseline.processes) {
    if (!planned && !injection.empty() && process.process.tasks > 0) {
      planned = find_injection(Timeline(baseline, process), injection);
    }
  }
  if (!planned && !injection.empty()) {
    throw std::runtime_error(
        fmt::format("{} has no boundary or injection {} to cancel at; halfdone show lists them{}",
                    options.file, injection,
                    baseline.run.survey.detail == Detail::none
                        ? ", and those of calls are only in a recording from explore"
                        : ""));
  }
  const Launch launch =
      choose_launch(reader, options, baseline.run.command, variables_of(baseline), baseline);
  const ProcessId process = planned ? planned->injection.process : main_process(baseline);
  const RunRequest request =
      planned ? RunRequest{process, {planned->thread, planned->trigger}, planned->injection}
              : RunRequest{process};
  LiveRunner live(baseline, launch, {.is_users_command = !options.command.empty()});
  const auto file = open_output(options);

  interrupt::install();
  const OrphanKeeper orphans;
  const bool may_model = !live.peers().outside.empty() && !options.live && options.command.empty();
  const std::optional<std::string> departure =
      may_model ? why_not_offline(baseline, launch, request) : std::string();
  if (const auto refusal = departure ? refusal_of_peers(live.peers(), options) : std::nullopt) {
    throw std::runtime_error(departure->empty() ? *refusal : *departure + "; " + *refusal);
  }
  const RecordedRun run =
      departure ? live.run(request).run : OfflineRunner(baseline, launch, false).run(request).run;
  save(file.get(), run);
  say_notices(run.notices());
  say_hangs(run);
  const RecordedProcess* target = run.with_lineage(baseline.processes.at(process).process.lineage);
  if (target == nullptr || (planned && Timeline(run, *target).injections.empty())) {
    throw std::runtime_error("the run did not reach the boundary, so nothing was cancelled");
  }
  if (run.run.ending.how == Ending::How::stopped) {
    throw std::runtime_error("the run did not settle, and was stopped");
  }
  return exit_status(target->process.ending);
}

}  // namespace

int replay_command(const Options& options) {
  const Reader reader = open_recording(options.file);
  Exploration exploration = reader.exploration().value_or(Exploration{});
  std::vector<Finding>& findings = exploration.findings;
  if (options.finding > findings.size()) {
    throw std::runtime_error(fmt::format("{} has {}, so there is no finding {}", options.file,
                                         count_of(findings.size(), "finding"), options.finding));
  }
  findings.insert(findings.end(), exploration.kept.begin(), exploration.kept.end());
  const auto finding = options.finding > 0
                           ? findings.begin() + static_cast<std::ptrdiff_t>(options.finding - 1)
                           : std::ranges::find(findings, options.cancel_at,
                                               [](const Finding& one) { return one.injection.id; });
  if (finding != findings.end()) {
    return options.live ? run_anew(reader, options, finding->injection.id)
                        : replay_exactly(reader, options, finding->witness, finding->process);
  }
  return options.live || !options.cancel_at.empty()
             ? run_anew(reader, options, options.cancel_at)
             : replay_exactly(reader, options, 0, options.process);
}

}  // namespace halfdone::cli
