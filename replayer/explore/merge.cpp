#include "replayer/explore/merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "replayer/analysis/judge.hpp"
#include "replayer/explore/boundaries.hpp"
#include "replayer/explore/plan.hpp"

namespace halfdone {
namespace {

void add_once(std::vector<std::string>& list, const std::string& text) {
  if (std::ranges::count(list, text) == 0) {
    list.push_back(text);
  }
}

// Harm that was seen has its witness, so a later run cannot take it back.
void merge_verdicts(Exploration& all, std::vector<Verdict> later) {
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t index = 0; index < all.verdicts.size(); ++index) {
    places[all.verdicts[index].injection.id] = index;
  }
  for (Verdict& verdict : later) {
    const auto place = places.find(verdict.injection.id);
    if (place == places.end()) {
      all.verdicts.push_back(std::move(verdict));
      continue;
    }
    Verdict& known = all.verdicts[place->second];
    if (known.grade >= Grade::suspected && verdict.grade == Grade::clean) {
      add_once(all.remarks,
               "a finding did not recur when it was tried again, so the program or its peers may "
               "have changed");
    } else if (known.grade == Grade::inconclusive ||
               verdict.grade > std::max(known.grade, Grade::inconclusive)) {
      known = std::move(verdict);
    }
  }
}

void keep(Exploration& all, Finding account) {
  const auto has_it = [&](const std::vector<Finding>& list) {
    return std::ranges::any_of(list, [&](const Finding& other) {
      return other.injection == account.injection && other.grade == account.grade;
    });
  };
  if (!has_it(all.findings) && !has_it(all.kept)) {
    all.kept.push_back(std::move(account));
  }
}

void merge_findings(Exploration& all, Exploration& later) {
  const auto count = std::ssize(all.findings);
  for (Finding& finding : later.findings) {
    const auto end = all.findings.begin() + count;
    const auto known = std::find_if(all.findings.begin(), end, [&](const Finding& other) {
      return other.grade >= finding.grade && is_same_bug(other, finding);
    });
    if (known == end) {
      all.findings.push_back(std::move(finding));
      continue;
    }
    for (const std::string& id :
         finding.shownBy |
             std::views::take(known->grade == finding.grade ? finding.shownBy.size() : 0)) {
      add_once(known->shownBy, id);
    }
    if (later.partial) {
      keep(all, std::move(finding));
    }
  }
  for (Finding& account : later.kept) {
    keep(all, std::move(account));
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

Exploration merge(Exploration earlier, Exploration later) {
  const bool is_whole = !later.partial && later.shortfall.empty();
  // How far the program was covered is told by the best sweep so far.
  if (is_whole || earlier.verdicts.empty() || (earlier.partial && !later.partial)) {
    earlier.partial = later.partial;
    earlier.shortfall = later.shortfall;
    earlier.skipped = later.skipped;
    earlier.shardCount = later.shardCount;
    earlier.shards = std::move(later.shards);
    earlier.requirements = std::move(later.requirements);
  }
  // A whole sweep has tried again all that is worth trying.
  std::erase_if(earlier.verdicts, [&](const Verdict& verdict) {
    return is_whole && verdict.grade == Grade::inconclusive;
  });
  merge_verdicts(earlier, std::move(later.verdicts));
  merge_findings(earlier, later);
  for (const std::string& remark : later.remarks) {
    add_once(earlier.remarks, remark);
  }
  earlier.boundaries.clear();
  return earlier;
}

void add_boundaries(Exploration& exploration, const Timeline& baseline) {
  std::set<std::string_view> used;
  for (const Verdict& verdict : exploration.verdicts) {
    used.insert(boundary_of(verdict.injection.id));
  }
  std::ranges::copy_if(list_boundaries(baseline), std::back_inserter(exploration.boundaries),
                       [&](const Boundary& boundary) { return used.contains(boundary.id); });
}

Exploration join_shards(std::vector<Exploration> shards) {
  Exploration all{.partial = true, .shardCount = shards.front().shardCount};
  std::vector<Finding> findings;
  for (Exploration& shard : shards) {
    if (shard.shardCount != all.shardCount) {
      throw std::runtime_error("they are not shards of one sweep: the N of --shard I/N differs");
    }
    for (const std::uint32_t index : shard.shards) {
      if (std::ranges::count(all.shards, index) > 0) {
        throw std::runtime_error(fmt::format("shard {}/{} is there twice", index, all.shardCount));
      }
      all.shards.push_back(index);
    }
    all.skipped = all.shardCount > 0 ? all.skipped + shard.skipped : shard.skipped;
    all.partial = all.partial && shard.partial;
    all.shortfall = all.shortfall.empty() ? shard.shortfall : all.shortfall;
    merge_verdicts(all, std::move(shard.verdicts));
    std::ranges::move(shard.findings, std::back_inserter(findings));
    std::ranges::move(shard.requirements, std::back_inserter(all.requirements));
    std::ranges::for_each(shard.remarks,
                          [&](const auto& remark) { add_once(all.remarks, remark); });
    std::ranges::for_each(shard.kept, [&](Finding& account) { keep(all, std::move(account)); });
  }
  std::ranges::sort(all.shards);
  std::ranges::sort(all.remarks);
  if (all.shards.size() == all.shardCount) {
    all.shardCount = 0;
    all.shards.clear();
  }
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(finding.grade != Grade::confirmed, finding.leaks.empty(),
                      PlannedInjection{finding.injection}.complexity(), finding.landed);
  });
  for (Finding& finding : findings) {
    Exploration one{.findings = {std::move(finding)}};
    merge_findings(all, one);
  }
  return all;
}

}  // namespace halfdone
