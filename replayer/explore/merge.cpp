#include "replayer/explore/merge.hpp"

#include <algorithm>
#include <unordered_map>

#include "replayer/analysis/judge.hpp"

namespace halfdone {
namespace {

void merge_verdicts(std::vector<Verdict>& all, std::vector<Verdict> later) {
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t index = 0; index < all.size(); ++index) {
    places[all[index].injection.id] = index;
  }
  for (Verdict& verdict : later) {
    const auto known = places.find(verdict.injection.id);
    if (known == places.end()) {
      all.push_back(std::move(verdict));
    } else if (verdict.grade != Grade::inconclusive ||
               all[known->second].grade == Grade::inconclusive) {
      all[known->second] = std::move(verdict);
    }
  }
}

}  // namespace

std::set<RunId> runs_of(const Exploration& exploration) {
  std::set<RunId> runs;
  for (const auto* list : {&exploration.findings, &exploration.kept}) {
    std::ranges::transform(*list, std::inserter(runs, runs.end()), &Finding::witness);
  }
  return runs;
}

RunId last_run(const Exploration& exploration) {
  const std::set<RunId> runs = runs_of(exploration);
  return runs.empty() ? 0 : *runs.rbegin();
}

Exploration merge(Exploration earlier, Exploration later, bool one_place) {
  // A whole sweep has tried again all that is worth trying.
  if (!one_place && later.shortfall.empty()) {
    std::erase_if(earlier.verdicts,
                  [](const Verdict& verdict) { return verdict.grade == Grade::inconclusive; });
  }
  merge_verdicts(earlier.verdicts, std::move(later.verdicts));
  const auto count = std::ssize(earlier.findings);
  for (Finding& finding : later.findings) {
    const auto end = earlier.findings.begin() + count;
    const auto known = std::find_if(earlier.findings.begin(), end, [&](const Finding& other) {
      return other.grade >= finding.grade && is_same_bug(other, finding);
    });
    if (known == end) {
      earlier.findings.push_back(std::move(finding));
      continue;
    }
    std::ranges::copy_if(
        finding.shownBy, std::back_inserter(known->shownBy), [&](const std::string& id) {
          return known->grade == finding.grade && std::ranges::count(known->shownBy, id) == 0;
        });
    if (one_place) {
      later.kept.push_back(std::move(finding));
    }
  }
  std::ranges::move(later.kept, std::back_inserter(earlier.kept));
  std::ranges::copy_if(
      later.remarks, std::back_inserter(earlier.remarks),
      [&](const std::string& remark) { return std::ranges::count(earlier.remarks, remark) == 0; });
  // One place says nothing of how far the whole was covered.
  if (!one_place) {
    earlier.skipped = later.skipped;
    earlier.requirements = std::move(later.requirements);
  }
  if (!one_place || !later.shortfall.empty()) {
    earlier.shortfall = std::move(later.shortfall);
  }
  earlier.boundaries.clear();
  return earlier;
}

}  // namespace halfdone
