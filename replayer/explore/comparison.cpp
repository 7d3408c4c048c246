#include "replayer/explore/comparison.hpp"

#include "replayer/analysis/state.hpp"
#include "replayer/runs/runs.hpp"

namespace halfdone {
namespace {

// The two snapshots, or nothing if the replay did not get to both.
std::optional<std::pair<Snapshot, Snapshot>> look_at(const RecordedRun& run, ProcessId process,
                                                     EventIndex began, EventIndex ended) {
  const EventList& events = run.processes.at(process).events;
  if (began >= ended || ended >= events.size()) {
    return std::nullopt;
  }
  ReplayOptions options;
  std::uint64_t observed = 0;
  for (EventIndex at = 0; at <= ended; ++at) {
    observed += events[at].kind >= EventKind::taskStart ? 1 : 0;
    options.snapshots[at <= began ? 0 : 1] = observed;
  }
  RecordedRun replayed;
  replay_quietly(run, process, options, replayed);
  for (const auto& [id, one] : replayed.processes) {
    if (Snapshot later = read_snapshot(one.events, 1); !later.empty()) {
      return std::pair(read_snapshot(one.events, 0), std::move(later));
    }
  }
  return std::nullopt;
}

auto look_at(const Trial& trial) {
  const Moments& moments = trial.judgement->moments;
  return look_at(*trial.run, moments.process, moments.began, moments.over);
}

}  // namespace

void compare_objects(Finding& finding, const RecordedRun& baseline, const Trial& witness,
                     const Trial* clean) {
  const Span& whole = witness.judgement->moments.whole;
  auto cancelled = whole.task != 0 ? look_at(witness) : std::nullopt;
  auto finished = cancelled ? look_at(baseline, finding.injection.process, whole.began, whole.ended)
                            : std::nullopt;
  if (!finished) {
    return;
  }
  States states{std::move(cancelled->first), std::move(finished->first),
                std::move(finished->second), std::move(cancelled->second)};
  if (auto harmless = clean != nullptr ? look_at(*clean) : std::nullopt) {
    states.when_clean = std::move(harmless->second);
  }
  explain(finding, states, witness.judgement->outcome.kind == Outcome::Kind::hung,
          witness.judgement->moments.task,
          witness.run->processes.at(finding.process).process.command.directory);
}

}  // namespace halfdone
