// Usage: bench_analysis REPEATS CMD...
// Records the command, injects its last deadline, and prints the number of events in the two runs
// and the seconds that each analysis of them took.
#include <fmt/core.h>

#include <chrono>

#include "recorder/launch/executable.hpp"
#include "replayer/analysis/in_flight.hpp"
#include "replayer/analysis/judge.hpp"
#include "replayer/explore/boundaries.hpp"
#include "replayer/explore/plan.hpp"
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
  return LiveRunner(baseline, launch).run(1, last.thread, last.trigger, last.injection).run;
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
  const Launch launch{.command = find_command({words + 2, words + count})};
  RecordedRun baseline;
  record_baseline(launch, {Detail::checks}, baseline);
  const RecordedRun injected = inject_last_deadline(baseline, launch);
  fmt::print("{}", baseline.processes.at(1).events.size() + injected.processes.at(1).events.size());
  for (int left = std::stoi(words[1]); left > 0; --left) {
    const auto start = std::chrono::steady_clock::now();
    analyse(baseline, injected);
    fmt::print(" {}",
               std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  fmt::print("\n");
}
