#pragma once

#include <span>
#include <vector>

#include "recorder/probe/backend.hpp"

namespace halfdone::world {

// Has an edge-triggered or one-shot registration report again what the program was not shown.
void rearm(const Readiness& unseen, const probe::Poll& poll);

// Resources whose readiness is kept from the program, as if their peers were slow.
class Holds {
 public:
  void hold(probe::Resource& resource, std::uint32_t events);
  void release();
  [[nodiscard]] bool any() const { return !held_.empty(); }

  // Takes what is held out of a poll's answer, and returns the new count.
  static long filter(const probe::Poll& poll, long count);
  static bool blocks(const probe::Transfer& transfer);

 private:
  std::vector<ResourceId> held_;
};

}  // namespace halfdone::world
