#pragma once

#include <random>

#include "recorder/launch/recorded_run.hpp"
#include "recorder/probe/shared.hpp"

namespace halfdone {

// Any events that a reader would accept, in any order: a recording may come from anyone.
inline RecordedRun random_run(unsigned seed) {
  constexpr std::uint32_t kIds = 4;
  constexpr std::uint32_t kContracts = 6;
  std::mt19937 dice(seed);
  const auto below = [&](std::uint32_t limit) {
    return static_cast<std::uint32_t>(dice() % limit);
  };
  Definitions definitions;
  for (std::uint32_t id = 1; id <= kIds; ++id) {
    definitions.stacks.push_back(
        {id, below(id), id, {"a.py", id, "f", static_cast<Origin>(below(3))}});
    definitions.tasks.push_back({id, below(id), 1, id, "task"});
    definitions.resources.push_back(
        {id, id == 1 ? ResourceType::file : ResourceType::stream, static_cast<Endpoint>(below(4))});
    definitions.functions.push_back({id - 1, "a.B.f", {below(kContracts + 1), below(kContracts)}});
  }
  for (std::uint32_t count = 0; count < kContracts; ++count) {
    definitions.contracts.push_back(
        {static_cast<Role>(below(static_cast<std::uint32_t>(Role::awaitsNotice) + 1)), "f", "f"});
  }
  using enum EventKind;
  constexpr EventKind kCommon[] = {poll,     resume,    suspend,       send,      receive,
                                   timerSet, taskStart, cancelRequest, callStart, callEnd};
  EventList events;
  for (std::uint32_t count = below(200); count > 0; --count) {
    const EventKind kind = below(2) == 0 ? kCommon[below(std::size(kCommon))]
                                         : static_cast<EventKind>(below(kEventKindCount));
    const std::int64_t detail = kind == callStart ? probe::pack(below(kIds + 2), below(kIds))
                                : kind == inject  ? below(8)
                                                  : below(3);
    events.add({kind, static_cast<std::uint16_t>(below(kind == inject ? 3 : 2)),
                kind == threadSwitch ? 1 + below(2) : below(kIds + 2), below(kIds + 2), detail,
                std::string_view("a\nb\0c", 5).substr(below(5))});
  }
  RecordedRun run;
  run.take(Process{.id = 1,
                   .tasks = kIds,
                   .ending = {static_cast<Ending::How>(below(4)), static_cast<int>(below(2))}});
  run.take(1, definitions);
  run.take(1, events);
  return run;
}

}  // namespace halfdone
