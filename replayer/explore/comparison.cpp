#include "replayer/explore/comparison.hpp"

#include "replayer/analysis/state.hpp"

namespace halfdone {
namespace {

// The two snapshots, or nothing if the run did not get to both.
std::optional<std::pair<Snapshot, Snapshot>> snapshots_in(const RecordedRun& run) {
  for (const auto& [id, one] : run.processes) {
    if (Snapshot later = read_snapshot(one.events, 1); !later.empty()) {
      return std::pair(read_snapshot(one.events, 0), std::move(later));
    }
  }
  return std::nullopt;
}

}  // namespace

void compare_objects(Finding& finding, Examiner& examiner, const Trial& witness,
                     const Trial* clean) {
  const auto look_at = [&](const Trial& trial) {
    const Moments& moments = trial.judgement->moments;
    return snapshots_in(examiner.inspect(&trial, moments.began, moments.over));
  };
  const Span& whole = witness.judgement->moments.whole;
  auto cancelled = whole.task != 0 ? look_at(witness) : std::nullopt;
  auto finished =
      cancelled ? snapshots_in(examiner.inspect(nullptr, whole.began, whole.ended)) : std::nullopt;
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
