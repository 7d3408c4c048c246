#pragma once

#include <unordered_set>

#include "replayer/world/brief.hpp"

namespace halfdone::world {

// The stacks of a run that have one site.
class SiteStacks {
 public:
  explicit SiteStacks(std::uint64_t site) : site_(site) {}

  void stack_defined(StackId stack, std::uint64_t site) {
    if (site == site_) {
      stacks_.insert(stack);
    }
  }
  [[nodiscard]] bool contains(std::int64_t stack) const { return stacks_.contains(stack); }

 private:
  std::uint64_t site_;
  std::unordered_set<StackId> stacks_;
};

// Follows a run until a task suspends at a Place.
class Anchor {
 public:
  explicit Anchor(const Place& place) : place_(place), stacks_(place.site) {}

  void task_created(TaskId task, std::uint64_t lineage) {
    if (place_.task != 0 && lineage == place_.task) {
      task_ = task;
      reached_ = place_.site == 0;
    }
  }
  void stack_defined(StackId stack, std::uint64_t site) { stacks_.stack_defined(stack, site); }
  void observe(const Event& event) {
    reached_ = reached_ || (event.kind == EventKind::suspend && event.subject == task_ &&
                            stacks_.contains(event.value) && occurrences_++ == place_.occurrence);
  }

  // 0 until it has been started.
  [[nodiscard]] TaskId task() const { return task_; }
  [[nodiscard]] bool is_reached() const { return reached_; }

 private:
  Place place_;
  SiteStacks stacks_;
  TaskId task_ = 0;
  std::uint32_t occurrences_ = 0;
  bool reached_ = false;
};

}  // namespace halfdone::world
