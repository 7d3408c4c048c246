#include "replayer/runs/runs.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include "recorder/probe/clock.hpp"
#include "recorder/probe/contract_text.hpp"
#include "recorder/probe/hash.hpp"
#include "replayer/runs/log_file.hpp"
#include "replayer/runs/relaunch.hpp"
#include "replayer/runs/stage.hpp"

namespace halfdone {
namespace {

using probe::kMillisecond;
using probe::kSecond;
using world::Brief;
using world::Mode;

constexpr const char* kOwnInput = "/proc/self/fd/0";
constexpr ResourceId kStandardInput = probe::make_id(probe::Sort::inherited, STDIN_FILENO);

// All limits are many times what the baseline needed.
world::Patience patience_for(const RecordedProcess& process, Nanoseconds duration) {
  Nanoseconds last_reading = 0;
  Nanoseconds last_movement = 0;
  Nanoseconds longest_quiet = 0;
  std::uint64_t waits = 0;
  for (std::size_t index = 0; index < process.events.size(); ++index) {
    const Event event = process.events[index];
    if (event.kind == EventKind::clock && event.subject == CLOCK_MONOTONIC) {
      last_movement = last_movement == 0 ? event.value : last_movement;
      last_reading = event.value;
      longest_quiet = std::max(longest_quiet, last_reading - last_movement);
    } else if (event.kind == EventKind::send || event.kind == EventKind::receive) {
      last_movement = last_reading;
    }
    waits += event.kind == EventKind::poll || event.kind == EventKind::wait ? 1 : 0;
  }
  return {.stall = (1500 * kMillisecond) + (3 * longest_quiet),
          .starving = (20 * kMillisecond) + (2 * longest_quiet),
          .virtual_time = (120 * kSecond) + (10 * duration),
          .timer_wakes = 1000 + (10 * waits),
          .turns = 200'000 + (20 * waits)};
}

std::chrono::steady_clock::time_point time_limit_beside(const Run& run) {
  return std::chrono::steady_clock::now() +
         std::chrono::nanoseconds((30 * kSecond) + (10 * run.duration));
}

std::string read_from_standard_input(const RecordedRun& run) {
  std::string input;
  for (const auto& [id, process] : run.processes) {
    for (std::size_t index = 0; index < process.events.size(); ++index) {
      const Event event = process.events[index];
      if (event.subject == kStandardInput && event.value > 0 &&
          (event.kind == EventKind::receive || event.kind == EventKind::fileRead)) {
        input += event.data.substr(0, event.value);
      }
    }
    // Later processes may have been given an input of the run's own making.
    if (!input.empty() || process.process.tasks > 0) {
      break;
    }
  }
  return input;
}

}  // namespace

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
  stage.brief.snapshots = options.snapshots;
  const std::filesystem::path log = stage.scratch.path() / "log";
  write_replay_log(log, recorded, process);
  set_text(stage.brief.log, log.native());
  const Command& original = recorded.processes.at(process).process.command;
  if (options.launched && !original.arguments.empty()) {
    set_text(stage.brief.program, world::program_name(original.arguments.front()));
  }
  stage.memory.control().outcome_only = options.outcome_only;

  const Ruleset files = Ruleset::for_files(stage.files);
  launch.detached = true;  // only the log may give it signals, so Ctrl-C would do nothing
  launch.leaves_nothing = true;
  launch.confine = [&] {
    guard_calls();
    forbid_sockets();
    return files.enforce();
  };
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

LiveRunner::LiveRunner(const RecordedRun& baseline, Launch launch, bool is_users_command)
    : baseline_(baseline),
      launch_(std::move(launch)),
      is_users_command_(is_users_command),
      peers_(find_peers(baseline)),
      ports_(Ruleset::for_ports(peers_)),
      input_(read_from_standard_input(baseline)) {
  launch_.detached = true;
  launch_.leaves_nothing = true;
  if (peers_.outside.size() > Brief::kMostAddresses / 2) {
    throw std::runtime_error(fmt::format("the program used {} outside peers, and the limit is {}",
                                         peers_.outside.size(), Brief::kMostAddresses / 2));
  }
}

LiveRunner::Result LiveRunner::run(ProcessId process, ThreadId thread, world::Trigger trigger,
                                   const std::optional<Injection>& injection) {
  if (trigger.stall.needs_scout()) {
    world::Trigger scout = trigger;
    scout.stall.ready = false;
    Result scouted = run_once(process, thread, scout, injection);
    if (scouted.stalled_for == 0) {
      return scouted;
    }
    trigger.stall.lasts = scouted.stalled_for;
  }
  return run_once(process, thread, trigger, injection);
}

Launch LiveRunner::launch_for(ProcessId process) const {
  Launch launch = launch_;
  if (const RecordedProcess* root = baseline_.launched_root(process)) {
    launch.lineage = root->process.lineage;
    if (!is_users_command_) {
      launch.command = command_here(root->process.command);
      launch.environment = environment_with(variables_below(baseline_, *root), launch.environment);
    }
  }
  return launch;
}

LiveRunner::Result LiveRunner::run_once(ProcessId process, ThreadId thread,
                                        const world::Trigger& trigger,
                                        const std::optional<Injection>& injection) {
  Launch launch = launch_for(process);
  const auto limit = time_limit_beside(baseline_.run);
  launch.stop_at = std::min(limit, launch.stop_at.value_or(limit));
  const Run described{.injection = injection, .survey = baseline_.run.survey};

  Forks& forks = forks_for(process, thread);
  if (!forks.server || !forks.server->is_usable()) {
    forks.server.reset();
    std::unique_ptr<Stage> stage = stage_for(process, thread);
    Brief& brief = stage->brief;
    brief.trigger = trigger;
    brief.forking = forks.are_possible ? world::Forking::wanted : world::Forking::unwanted;

    const Descriptor input = recorded_input();
    const Ruleset files = Ruleset::for_files(stage->files);
    pid_t paused = 0;
    Launch first = launch;
    first.standard_streams[0] = input.get();
    first.confine = [&] {
      guard_calls();
      const int error = files.enforce();
      return error != 0 ? error : ports_.enforce();
    };
    first.has_paused = [&] { return brief.forking == world::Forking::ready; };
    first.keep = [&](pid_t pid) { paused = pid; };
    RecordedRun run;
    supervise(first, described, stage->memory, run);
    if (paused == 0) {
      return {std::move(run), brief.reached, brief.stalled_for, brief.surely_waits};
    }
    forks.server = std::make_unique<ForkServer>(std::move(stage), paused, std::move(run));
    if (!forks.server->is_usable()) {
      forks.are_possible = false;
      return run_once(process, thread, trigger, injection);
    }
  }
  Brief& brief = forks.server->brief();
  brief.trigger = trigger;
  RecordedRun run = forks.server->run(std::move(launch), described);
  return {std::move(run), brief.reached, brief.stalled_for, brief.surely_waits};
}

LiveRunner::Forks& LiveRunner::forks_for(ProcessId process, ThreadId thread) {
  const std::scoped_lock lock(mutex_);
  // Unlike a std::thread::id, this is not used again while halfdone runs.
  const auto [forks, is_new] = forks_.try_emplace(gettid());
  if (is_new || forks->second.target != std::pair(process, thread)) {
    // What its start-up prints would be seen only once.
    forks->second = {{process, thread}, launch_.standard_streams[1] == nowhere()};
  }
  return forks->second;
}

std::unique_ptr<Stage> LiveRunner::stage_for(ProcessId process, ThreadId thread) {
  auto stage = std::make_unique<Stage>(Mode::live, baseline_.run.survey);
  Brief& brief = stage->brief;
  set_text(brief.log, steering_log(process, thread).native());
  brief.target = baseline_.processes.at(process).process.lineage;
  brief.thread = thread;
  for (const std::string& peer : peers_.outside) {
    brief.addresses[brief.address_count++] = probe::mix(0, peer);
  }
  const std::scoped_lock lock(mutex_);
  brief.patience = patience_.at(process);
  return stage;
}

std::filesystem::path LiveRunner::steering_log(ProcessId process, ThreadId thread) {
  const std::scoped_lock lock(mutex_);
  std::filesystem::path& path = log_paths_[{process, thread}];
  if (path.empty()) {
    path = logs_.path() / fmt::format("{}-{}", process, thread);
    write_steering_log(path, baseline_.processes.at(process), thread);
    patience_[process] = patience_for(baseline_.processes.at(process), baseline_.run.duration);
  }
  return path;
}

// A pipe where it fits in one, since an event loop cannot wait on a file.
Descriptor LiveRunner::recorded_input() const {
  if (input_.empty() && std::filesystem::is_regular_file(kOwnInput)) {
    return Descriptor(
        open(kOwnInput, O_RDONLY | O_CLOEXEC));  // one that the recording may not hold
  }
  int ends[2] = {};
  checked(pipe2(ends, O_CLOEXEC), "cannot make a pipe");
  Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  if (fcntl(writing.get(), F_GETPIPE_SZ) < std::ssize(input_)) {
    writing = Descriptor(checked(memfd_create("input", MFD_CLOEXEC), "cannot keep the input"));
    reading = Descriptor(dup(writing.get()));
  }
  checked(write(writing.get(), input_.data(), input_.size()), "cannot keep the input");
  lseek(reading.get(), 0, SEEK_SET);
  return reading;
}

}  // namespace halfdone
