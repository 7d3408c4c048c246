// Usage: bench_analysis FILE [CMD...]
// With a command: records it to FILE, with a run that injects its last deadline.
// Without: reads and analyses FILE, and prints the number of its events.
#include <fmt/core.h>

#include "recorder/launch/executable.hpp"
#include "recorder/launch/recording_file.hpp"
#include "replayer/analysis/in_flight.hpp"
#include "replayer/analysis/judge.hpp"
#include "replayer/explore/boundaries.hpp"
#include "replayer/explore/plan.hpp"
#include "replayer/runs/live_runner.hpp"
#include "replayer/runs/runs.hpp"

namespace halfdone {
namespace {

RecordedRun inject_last_deadline(const RecordedRun& baseline, const Launch& launch) {
  const Timeline timeline(baseline, baseline.processes.at(1));
  Plan plan = plan_injections(timeline, false);
  std::erase_if(plan.injections, [](const PlannedInjection& one) {
    return one.injection.cause != Cause::deadline || !one.trigger.hold;
  });
  const PlannedInjection last = std::ranges::max(plan.injections, {}, &PlannedInjection::position);
  return LiveRunner(baseline, launch).run({1, {last.thread, last.trigger}, last.injection}).run;
}

// All that explore and show work out from the events.
void analyse(const RecordedRun& baseline, const RecordedRun& injected) {
  const Timeline whole(baseline, baseline.processes.at(1));
  std::size_t results = plan_injections(whole, false).injections.size();
  InFlight in_flight(whole);
  for (const Boundary& boundary : list_boundaries(whole)) {
    results += in_flight.at(boundary.task, boundary.event).size();
  }
  const auto judgement =
      judge(Timeline(injected, injected.processes.at(1)), injected.run.ending, whole, {});
  if (results == 0 || !judgement || judgement->finding.leaks.empty()) {
    throw std::runtime_error("the workload's leak was not found");
  }
}

}  // namespace
}  // namespace halfdone

int main(int count, char** words) {
  using namespace halfdone;  // NOLINT(google-build-using-namespace)
  if (count > 2) {
    const Launch launch{.command = find_command({words + 2, words + count})};
    RecordingFile file(words[1]);
    RecordedRun baseline;
    record_baseline(launch, {Detail::checks}, baseline);
    baseline.copy_to(*file.sink_for(0));
    inject_last_deadline(baseline, launch).copy_to(*file.sink_for(1));
    file.finish();
    return 0;
  }
  const Reader reader(words[1]);
  analyse(RecordedRun::read(reader, 0), RecordedRun::read(reader, 1));
  fmt::print("{}\n", reader.event_count(0, 1) + reader.event_count(1, 1));
}
