#include <gtest/gtest.h>

#include <set>

#include "replayer/analysis/event_order.hpp"
#include "replayer/analysis/in_flight.hpp"
#include "replayer/analysis/judge.hpp"
#include "replayer/analysis/state.hpp"
#include "replayer/analysis/text.hpp"
#include "replayer/explore/boundaries.hpp"
#include "replayer/explore/plan.hpp"
#include "tests/unit/replayer/random_run.hpp"

namespace halfdone {
namespace {

TEST(Analysis, EveryPlannedInjectionHasItsOwnIdAndIsFoundByIt) {
  std::size_t planned = 0;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    const RecordedRun run = random_run(seed);
    const Timeline timeline(run, run.processes.at(1));
    std::set<std::string> ids;
    for (const PlannedInjection& one : plan_injections(timeline, false).injections) {
      ASSERT_TRUE(ids.insert(one.injection.id).second) << "seed " << seed;
      const PlannedInjection found =
          find_injection(timeline, one.late().injection.id).value_or(PlannedInjection{});
      ASSERT_EQ(found.injection, one.late().injection) << "seed " << seed;
      ++planned;
    }
  }
  EXPECT_GT(planned, 1000U);
}

TEST(Analysis, HarmIsAlwaysDescribed) {
  std::size_t harmful = 0;
  for (unsigned seed = 0; seed < 5000; ++seed) {
    const RecordedRun run = random_run(seed);
    const RecordedRun baseline = random_run(seed - (seed % 2));
    const Timeline injected(run, run.processes.at(1));
    const auto judgement =
        judge(injected, injected.process().ending, Timeline(baseline, baseline.processes.at(1)),
              {.absence = {.tolerated = true}});
    if (judgement && judgement->kind == Judgement::Kind::harm) {
      ++harmful;
      ASSERT_FALSE(judgement->finding.kind.empty()) << "seed " << seed;
      ASSERT_FALSE(judgement->finding.harm.empty()) << "seed " << seed;
    }
  }
  EXPECT_GT(harmful, 5U);
}

TEST(Analysis, EffectsInFlightBeganBeforeTheirBoundary) {
  std::size_t effects = 0;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    const RecordedRun run = random_run(seed);
    const Timeline timeline(run, run.processes.at(1));
    InFlight in_flight(timeline);
    for (const Boundary& boundary : list_boundaries(timeline)) {
      for (const Effect& effect : in_flight.at(boundary.task, boundary.event)) {
        ASSERT_LT(effect.event, boundary.event) << "seed " << seed;
        ++effects;
      }
    }
  }
  EXPECT_GT(effects, 1000U);
}

TEST(EventOrder, SortsAndFindsAsTheStandardAlgorithmsDo) {
  std::mt19937 dice(1);
  for (int round = 0; round < 2000; ++round) {
    std::vector<EventIndex> items(dice() % 40);
    std::ranges::generate(items, [&] { return dice() % (dice() % 4 == 0 ? 1000 : 20); });
    std::vector<EventIndex> merged = items;
    merge_in_order(merged);
    std::ranges::sort(items);
    ASSERT_EQ(merged, items);
    for (const EventIndex event : {dice() % 25, dice() % 1100, kNoEvent}) {
      ASSERT_TRUE(first_after(items, event, std::identity()) ==
                  std::ranges::upper_bound(items, event));
    }
  }
}

std::vector<std::string> differences(const States& states) {
  std::vector<std::string> lines;
  std::ranges::transform(compare(states), std::back_inserter(lines), describe_difference);
  return lines;
}

TEST(State, WhatIsInNeitherStateComesFirstAndANewObjectCountsOnce) {
  const Snapshot before{{"pool.busy", "0 items"}, {"pool.uses", "1"}, {"pool.open", "True"}};
  const Snapshot after{{"pool.busy", "0 items"}, {"pool.uses", "3"}, {"pool.open", "True"}};
  const Snapshot now{{"pool.busy", "1 item"},
                     {"pool.busy[0]", "<Lease>"},
                     {"pool.busy[0].user", "'ada'"},
                     {"pool.busy[0].waiters", "0 items"},
                     {"pool.uses", "2"},
                     {"pool.open", "False"}};
  EXPECT_EQ(differences({before, before, after, now, {{"pool.open", "False"}}}),
            (std::vector<std::string>{"pool.busy: 0 items before, 0 items after, 1 item now",
                                      "pool.busy[0]: <Lease>, which only the cancelled run has",
                                      "pool.uses: 1 before, 3 after, 2 now"}));
}

TEST(State, WhatDiffersBetweenAnyTwoRunsIsLeftOut) {
  EXPECT_EQ(differences({{{"port", "1"}}, {{"port", "2"}}, {{"port", "2"}}, {{"port", "3"}}}),
            std::vector<std::string>());
}

TEST(Text, QuotedBytesCannotActOnATerminal) {
  EXPECT_EQ(quote_bytes("a\x1b[2J\r\n\"\xff"), R"("a\x1b[2J\r\n\"\xff")");
  EXPECT_EQ(quote_bytes(std::string(100, 'a')), '"' + std::string(56, 'a') + "\"...");
}

TEST(Text, PlacesLeaveOutWhereCodeIsInstalled) {
  EXPECT_EQ(
      describe_place({"/v/lib/python3.12/site-packages/a/b.py", 3, "f", Origin::library}, "/p"),
      "a/b.py:3");
  EXPECT_EQ(describe_place({"/usr/lib/python3.12/asyncio/locks.py", 3, "f", Origin::runtime}, "/p"),
            "asyncio/locks.py:3");
  EXPECT_EQ(describe_place({"/p/t.py", 3, "f", Origin::program}, "/p"), "t.py:3");
  EXPECT_EQ(describe_place({"/pq/t.py", 3, "f", Origin::program}, "/p"), "/pq/t.py:3");
}

}  // namespace
}  // namespace halfdone
