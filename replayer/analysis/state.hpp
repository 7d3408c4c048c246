#pragma once

#include <map>
#include <string>
#include <vector>

#include "replayer/analysis/timeline.hpp"

// The three-way comparison of the objects that an operation could reach. Correct code differs too,
// so it explains a finding and never raises one.
namespace halfdone {

// Values by path.
using Snapshot = std::map<std::string, std::string, std::less<>>;

struct States {
  Snapshot before;
  Snapshot before_in_baseline;
  Snapshot after;  // in the baseline
  Snapshot now;
  Snapshot when_clean;  // as `now`, in a run where cancelling it did no harm; may be empty
};

Snapshot read_snapshot(const EventList& events, std::uint32_t snapshot);

// The most telling first.
std::vector<Difference> compare(const States& states);

// "pool.busy: 0 items before, 0 items after, 1 item now"
std::string describe_difference(const Difference& difference);

// Adds them to the finding, and names its kind by them where the ledger could not.
void explain(Finding& finding, const States& states, bool hung, TaskId task,
             std::string_view directory);

}  // namespace halfdone
