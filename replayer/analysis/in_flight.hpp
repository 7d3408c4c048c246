#pragma once

#include <string>
#include <vector>

#include "replayer/analysis/timeline.hpp"

namespace halfdone {

// The effects of a run with no injection, each from where it is made to where it is complete. Those
// in flight at a boundary are what a cancellation there would cut off.
class InFlight {
 public:
  static constexpr std::size_t kMost = 8;

  explicit InFlight(const Timeline& timeline);

  // The latest of the task's, up to kMost. It is quickest for each task's events in order.
  std::vector<Effect> at(TaskId task, EventIndex event);
  // The same for the same sorts of effect, and 0 for none.
  std::uint32_t state_at(TaskId task, EventIndex event);

 private:
  enum class Sort : std::uint8_t { request, permit, item, commit, task, file };

  struct Flight {
    EventIndex began;
    EventIndex ended;
    Sort sort;
    std::uint32_t subject;  // a resource or a task
    const CallLife* call = nullptr;
    const Movement* movement = nullptr;
  };

  struct Flights {
    std::vector<Flight> all;  // by their beginning
    std::size_t next = 0;
    EventIndex asked = 0;
    std::vector<const Flight*> open;  // and some that have ended
  };

  std::vector<const Flight*> latest_at(TaskId task, EventIndex event);
  void add_transfers(const ResourceLife& life);
  void add_calls(const TaskLife& task);
  [[nodiscard]] Effect describe(TaskId task, const Flight& flight) const;

  const Timeline& timeline_;
  IdTable<Flights> by_task_;
};

}  // namespace halfdone
