#include "replayer/runs/runner.hpp"

#include <fmt/core.h>

#include <utility>

#include "recorder/probe/clock.hpp"
#include "recorder/probe/hash.hpp"
#include "replayer/runs/runs.hpp"

namespace halfdone {
namespace {

using probe::kMillisecond;
using probe::kSecond;
using world::Brief;

constexpr ResourceId kStandardInput = probe::make_id(probe::Sort::inherited, STDIN_FILENO);

// All limits are many times what the baseline needed.
world::Patience patience_for(const RecordedProcess& process, Nanoseconds duration) {
  Nanoseconds last_reading = 0;
  Nanoseconds last_movement = 0;
  Nanoseconds longest_quiet = 0;
  Nanoseconds longest_wait = 0;
  bool has_waited = false;
  std::uint64_t waits = 0;
  for (std::size_t index = 0; index < process.events.size(); ++index) {
    const Event event = process.events[index];
    if (event.kind == EventKind::clock && event.subject == CLOCK_MONOTONIC) {
      last_movement = last_movement == 0 ? event.value : last_movement;
      if (std::exchange(has_waited, false) && last_reading != 0) {
        longest_wait = std::max(longest_wait, event.value - last_reading);
      }
      last_reading = event.value;
      longest_quiet = std::max(longest_quiet, last_reading - last_movement);
    } else if (event.kind == EventKind::send || event.kind == EventKind::receive) {
      last_movement = last_reading;
    }
    if (event.kind == EventKind::poll || event.kind == EventKind::wait) {
      ++waits;
      has_waited = true;
    }
  }
  return {.stall = (1500 * kMillisecond) + (3 * longest_quiet),
          .starving = (20 * kMillisecond) + (2 * longest_quiet),
          .hasty = (30 * kMillisecond) + (3 * longest_wait),
          .virtual_time = (120 * kSecond) + (10 * duration),
          .timer_wakes = 1000 + (10 * waits),
          .turns = 200'000 + (20 * waits)};
}

}  // namespace

std::string standard_input_of(const RecordedRun& run) {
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

Runner::Runner(const RecordedRun& baseline, Launch launch)
    : baseline_(baseline), launch_(std::move(launch)) {}

bool Runner::is_quiet() const { return launch_.standard_streams[1] == nowhere(); }

RunResult Runner::run(RunRequest request) {
  world::Stall& stall = request.errand.trigger.stall;
  if (stall.needs_scout()) {
    RunRequest scout = request;
    scout.errand.trigger.stall.ready = false;
    RunResult scouted = run_once(scout);
    if (scouted.stalled_for == 0) {
      return scouted;
    }
    stall.lasts = scouted.stalled_for;
  }
  return run_once(request);
}

std::unique_ptr<ForkServer>& Runner::server_for(const RunRequest& request) {
  const std::scoped_lock lock(mutex_);
  // Unlike a std::thread::id, this is not used again while halfdone runs.
  auto& [target, server] = servers_[gettid()];
  if (target != target_of(request)) {
    target = target_of(request);
    server.reset();
  }
  return server;
}

std::unique_ptr<Stage> Runner::stage_for(world::Mode mode, const RunRequest& request,
                                         const std::set<std::string>& outside) {
  if (outside.size() > Brief::kMostAddresses / 2) {
    throw std::runtime_error(fmt::format("the program used {} outside peers, and the limit is {}",
                                         outside.size(), Brief::kMostAddresses / 2));
  }
  const RecordedProcess& process = baseline_.processes.at(request.process);
  auto stage = std::make_unique<Stage>(mode, baseline_.run.survey);
  Brief& brief = stage->brief;
  brief.target = process.process.lineage;
  for (const std::string& peer : outside) {
    brief.addresses[brief.address_count++] = probe::mix(0, peer);
  }
  const std::scoped_lock lock(mutex_);
  Prepared& prepared = prepared_[target_of(request)];
  if (prepared.log.empty()) {
    prepared = {logs_.path() / std::to_string(prepared_.size()),
                patience_for(process, baseline_.run.duration)};
    write_log(prepared.log, request);
  }
  set_text(brief.log, prepared.log.native());
  brief.patience = prepared.patience;
  return stage;
}

RunResult Runner::run_on(ForkServer& server, Launch launch, const RunRequest& request) const {
  const auto limit = time_limit_beside(baseline_.run);
  launch.stop_at = std::min(limit, launch_.stop_at.value_or(limit));
  launch.detached = true;
  launch.leaves_nothing = true;
  return server.run(launch, {.injection = request.injection, .survey = baseline_.run.survey},
                    request.errand);
}

}  // namespace halfdone
