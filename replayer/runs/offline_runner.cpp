#include "replayer/runs/offline_runner.hpp"

#include "replayer/runs/log_file.hpp"
#include "replayer/runs/points.hpp"
#include "replayer/runs/relaunch.hpp"
#include "replayer/runs/sandbox.hpp"

namespace halfdone {
namespace {

template <typename Predicate>
bool has_event(const EventList& events, std::size_t from, Predicate predicate) {
  for (; from < events.size() && !predicate(events[from]); ++from) {
  }
  return from < events.size();
}

// Whether it does more, once it has started this child, than wait and pass on how that ended.
bool goes_on_after(const EventList& events, int child) {
  std::size_t at = 0;
  while (at < events.size() &&
         !(events[at].kind == EventKind::spawn && events[at].value == child)) {
    ++at;
  }
  return has_event(events, at + 1, [](const Event& event) {
    return event.kind == EventKind::spawn || event.kind == EventKind::exec ||
           event.kind == EventKind::fileOpen || event.kind == EventKind::receive;
  });
}

}  // namespace

std::optional<std::string> OfflineRunner::obstacle(ProcessId id) const {
  const RecordedProcess& own = baseline().processes.at(id);
  if (baseline().run.injection || own.process.modelledFrom) {
    return "the recording is of an injected run";
  }
  if (own.process.forked || !own.process.ending.is_success()) {
    return own.process.forked ? "the process is a fork" : "the process does not end well";
  }
  if (!standard_input_of(baseline()).empty()) {
    return "the program reads its standard input";
  }
  if (has_event(own.events, 0, [](const Event& event) {
        return event.kind == EventKind::preempt ||
               (event.kind == EventKind::signal &&
                event.detail == static_cast<std::int64_t>(probe::Delivery::whileSpinning));
      })) {
    return "the program was interrupted while it computed";
  }
  for (const Process* child = &own.process; !child->launched && child->parent < child->id;) {
    const auto parent = baseline().processes.find(child->parent);
    if (parent == baseline().processes.end()) {
      break;
    }
    if (child->forked && goes_on_after(parent->second.events, child->pid)) {
      return "the command goes on after the process with tasks";
    }
    child = &parent->second.process;
  }
  return std::nullopt;
}

void OfflineRunner::write_log(const std::filesystem::path& path, const RunRequest& request) const {
  write_replay_log(path, baseline(), request.process);
}

RunResult OfflineRunner::run_once(const RunRequest& request) {
  const RecordedProcess& process = baseline().processes.at(request.process);
  std::unique_ptr<ForkServer>& server = server_for(request);
  if (!server) {
    server = std::make_unique<ForkServer>(
        stage_for(world::Mode::offline, request, find_peers(baseline(), request.process).outside),
        forks_ && is_quiet() ? std::optional(point_of_first_task(process.events)) : std::nullopt);
  }
  Launch launch = replay_launch(baseline(), request.process);
  launch.lineage = process.process.lineage;
  launch.standard_streams = this->launch().standard_streams;
  const Ruleset files = Ruleset::for_files(server->stage().files);
  launch.confine = [&] { return confine_replay(files); };
  RunRequest patient = request;
  patient.errand.allowed &= ~probe::kLongStall;  // it takes no real time
  return run_on(*server, std::move(launch), patient);
}

std::optional<std::string> departure_of(const RecordedRun& run) {
  for (const Notice& notice : run.notices()) {
    if (notice.kind == NoticeKind::divergence) {
      return notice.text;
    }
  }
  return std::nullopt;
}

}  // namespace halfdone
