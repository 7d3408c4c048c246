#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <iostream>

#include "recorder/launch/executable.hpp"
#include "recorder/launch/interrupt.hpp"
#include "recorder/launch/recording_file.hpp"
#include "replayer/analysis/text.hpp"
#include "replayer/cli/commands.hpp"
#include "replayer/cli/consent.hpp"
#include "replayer/cli/json_report.hpp"
#include "replayer/cli/run_summary.hpp"
#include "replayer/cli/terminal.hpp"
#include "replayer/explore/boundaries.hpp"
#include "replayer/explore/contract_file.hpp"
#include "replayer/explore/explorer.hpp"
#include "replayer/explore/merge.hpp"
#include "replayer/explore/targets.hpp"
#include "replayer/report/report.hpp"
#include "replayer/runs/relaunch.hpp"
#include "replayer/runs/runs.hpp"

namespace halfdone::cli {
namespace {

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::string output_path(const Options& options) {
  if (options.output.empty() && options.shards != 0) {
    return fmt::format("shard-{}-of-{}.halfdone", options.shard, options.shards);
  }
  if (!options.output.empty() || options.file.empty()) {
    return options.output.empty() ? kDefaultRecording : options.output;
  }
  return std::filesystem::path(options.file).stem().string() + "-explored.halfdone";
}

// Why no injection can be judged against this baseline, if so.
std::optional<std::string> why_unusable(const RecordedRun& baseline) {
  if (interrupt::received() != 0) {
    return "it was interrupted";
  }
  if (baseline.run.ending.how == Ending::How::stopped) {
    return "the budget was spent before the baseline ended";
  }
  if (!baseline.run.ending.is_success()) {
    return fmt::format("the baseline {}, and exploring needs a run that passes",
                       describe_ending(baseline.run.ending));
  }
  for (const auto& [id, process] : baseline.processes) {
    const auto& notices = process.definitions.notices;
    const auto unfollowed = std::ranges::find(notices, NoticeKind::unfollowed, &Notice::kind);
    if (unfollowed != notices.end() && process.process.tasks > 0) {
      return unfollowed->text;
    }
  }
  return std::nullopt;
}

std::vector<Contract> contracts_for(const Command& command, const Options& options) {
  const auto file = options.contracts.empty() ? find_contract_file(command) : options.contracts;
  std::vector<Contract> contracts = file ? read_contract_file(*file) : std::vector<Contract>();
  for (const std::string& operation : options.operations) {
    const Contract contract{.role = Role::restartable,
                            .name = function_name(operation),
                            .source = std::string(kOpOption)};
    if (std::ranges::count(contracts, contract) == 0) {
      contracts.push_back(contract);
    }
  }
  return contracts;
}

// A plain recording has no calls in it, so they are gathered from its replay.
RecordedRun with_detail(RecordedRun given, const std::vector<Contract>& contracts) {
  const Survey survey{std::max(given.run.survey.detail, Detail::calls), contracts};
  if (survey == given.run.survey || why_unusable(given)) {
    return given;
  }
  try {
    return resurvey(std::move(given), survey);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format(
        "the recording does not replay here, so explore its command instead: {}", error.what()));
  }
}

void show_progress(const Progress& progress, const Options& options, const std::string& directory) {
  if (progress.confirmed != nullptr) {
    const std::vector<Frame> frames = telling_frames(*progress.confirmed, directory);
    show_status("");
    say(fmt::format("found {}{}", progress.confirmed->kind,
                    frames.empty() ? "" : " at " + describe_place(frames.front(), directory)));
  }
  const std::string text =
      fmt::format("{} of {}, {}", progress.done, count_of(progress.planned, "injection"),
                  count_of(progress.findings, "finding"));
  options.progress ? say(text) : show_status("halfdone: " + text);
}

// A boundary may also be given by its place, as PROCESS:EVENT.
std::string boundary_at(const RecordedRun& run, const std::string& place) {
  for (const auto& [id, process] : run.processes) {
    if (place.starts_with(fmt::format("{}:", id))) {
      for (const Boundary& boundary : list_boundaries(Timeline(run, process))) {
        if (place == fmt::format("{}:{}", id, boundary.event)) {
          return boundary.id;
        }
      }
    }
  }
  return place;
}

Explored explore(const RecordedRun& baseline, Launch launch, const Options& options,
                 ExploreOptions wanted) {
  const auto nothing = [earlier = wanted.earlier](const std::string& why) {
    return Explored{earlier.verdicts.empty() ? Exploration{.shortfall = why} : earlier, why};
  };
  if (const auto why = why_unusable(baseline)) {
    return nothing(*why);
  }
  Explorer explorer(baseline, std::move(wanted));
  if (explorer.planned() == 0 && !options.cancel_at.empty()) {
    throw std::runtime_error(
        fmt::format("there is no boundary or injection {} to cancel at; halfdone show lists them",
                    options.cancel_at));
  }
  if (!explorer.timelines().empty()) {
    require_matches(baseline.run.survey.contracts, explorer.timelines());
  }
  if (explorer.planned() == 0 && options.operations.empty() &&
      std::ranges::any_of(baseline.processes,
                          [](const auto& one) { return one.second.process.native; })) {
    return nothing(std::string(kNoDeadline));
  }
  if (explorer.planned() == 0) {
    return nothing(options.operations.empty() || explorer.timelines().empty()
                       ? "nothing to inject: the command ran no task that waits"
                       : "nothing to inject: each call that --op names fails, never ends, "
                         "or is declared not restartable");
  }
  launch.standard_streams.fill(nowhere());
  const RunStyle style = options.runs == "live"       ? RunStyle::live
                         : options.runs == "replayed" ? RunStyle::replayed
                                                      : RunStyle::forked;
  // Other threads keep still while one asks.
  std::mutex terminal;
  Runners runners(baseline, launch, style, options.reset, [&](const Peers& peers) {
    const std::scoped_lock lock(terminal);
    show_status("");
    return refusal_of_peers(peers, options);
  });
  Explored explored = std::move(explorer).explore(runners, [&](const Progress& progress) {
    const std::scoped_lock lock(terminal);
    show_progress(progress, options, launch.command.directory);
  });
  show_status("");
  const std::vector<Notice> notices = baseline.notices();
  const auto unfollowed = std::ranges::find(notices, NoticeKind::unfollowed, &Notice::kind);
  if (explored.exploration.shortfall.empty() && unfollowed != notices.end()) {
    explored.exploration.shortfall = unfollowed->text;
  }
  return explored;
}

int status_of(const Exploration& exploration) {
  if (std::ranges::count(exploration.findings, Grade::confirmed, &Finding::grade) > 0) {
    return kFinding;
  }
  return is_full_answer(exploration) ? kNoFinding : kNoFullAnswer;
}

}  // namespace

int explore_command(const Options& options) {
  if (options.file.empty() == options.command.empty()) {
    throw std::runtime_error("explore takes either a recording, or a command after --");
  }
  if ((options.add || options.afresh) && options.file.empty()) {
    throw std::runtime_error("--add and --afresh need a recording");
  }
  require_json_path(options.json, output_path(options));
  if (!options.file.empty() && !std::filesystem::exists(options.file)) {
    throw std::runtime_error(options.file + " does not exist; a command to run goes after --");
  }
  Launch launch;
  RecordedRun given;
  std::optional<Reader> reader;
  if (options.file.empty()) {
    launch.command = find_command(options.command);
  } else {
    reader = open_recording(options.file);
    given = RecordedRun::read(*reader, 0);
    const std::vector<Variable> variables = variables_of(given);
    launch = {.command = command_here(given.run.command),
              .environment = environment_with(variables)};
    require_trust(*reader, options, launch.command, variables, given);
    if (const auto refusal =
            options.afresh ? refusal_of_peers(find_peers(given), options) : std::nullopt) {
      throw std::runtime_error(*refusal);
    }
  }
  if (options.budget) {
    launch.stop_at = std::chrono::steady_clock::now() + *options.budget;
  }
  if (options.json == "-") {
    launch.standard_streams[1] = STDERR_FILENO;
  }

  const bool records = options.file.empty() || options.afresh;
  const bool same_contracts = (options.add || options.afresh) &&
                              given.run.survey.detail != Detail::none &&
                              options.operations.empty() && options.contracts.empty();
  const std::vector<Contract> contracts =
      same_contracts ? given.run.survey.contracts : contracts_for(launch.command, options);
  ExploreOptions wanted{options.jobs != 0 ? options.jobs : usable_cores(),
                        options.exhaustive,
                        boundary_at(given, options.cancel_at),
                        {},
                        {options.shard, options.shards}};
  if (options.add) {
    if (const auto path = changed_source(reader->sources())) {
      throw std::runtime_error(
          *path + " has changed since it was recorded, so nothing can be added; use --afresh");
    }
    wanted.earlier = reader->exploration().value_or(Exploration{});
  }
  const std::set<RunId> earlier_runs = runs_of(wanted.earlier);

  // Each of those has a command of its own, which the user was not shown.
  RecordingFile file(output_path(options), earlier_runs.empty() || reader->sealed_by(user_key()));
  const auto sink = file.sink_for(0);
  interrupt::install();
  const OrphanKeeper orphans;
  RecordedRun fresh(RecordedRun::Keep::everything, sink.get());
  if (records) {
    record_baseline(launch, {Detail::checks, contracts}, fresh);
  } else {
    given = with_detail(std::move(given), contracts);
    given.copy_to(*sink);
  }
  const RecordedRun& baseline = records ? fresh : given;
  say_notices(baseline.notices());
  say_hangs(baseline);

  Explored explored;
  try {
    explored = explore(baseline, launch, options, std::move(wanted));
  } catch (...) {
    file.discard();
    throw;
  }
  Exploration& exploration = explored.exploration;
  for (const RunId id : runs_of(exploration)) {
    const auto copy = file.sink_for(id);
    earlier_runs.contains(id) ? RecordedRun::read(*reader, id).copy_to(*copy)
                              : explored.new_runs.at(id)->copy_to(*copy);
  }
  if (options.add) {
    file.use_sources(reader->sources());
  }
  Context context{file.path(), launch.command.directory};
  if (options.output.empty() && runs_of(exploration).empty() && options.shards == 0) {
    file.discard();
  } else {
    file.write(exploration);
    file.finish();
    context.sources = Reader(file.path()).sources();
  }
  if (!explored.shortfall.empty()) {
    exploration.shortfall = explored.shortfall;
  }
  std::cerr << report(exploration, context);
  if (!options.json.empty()) {
    write_json(options.json, baseline, exploration);
  }
  return status_of(exploration);
}

}  // namespace halfdone::cli
