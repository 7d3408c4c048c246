#pragma once

#include <string>
#include <vector>

#include "replayer/analysis/timeline.hpp"
#include "replayer/world/brief.hpp"

namespace halfdone {

// A transfer that finished at once, and that a task made or was woken by.
struct LatentPlace {
  const ResourceLife* resource;
  const Movement* movement;
  const TaskLife* task;
  const Suspension* before;  // the task's last suspension
  std::uint32_t ordinal;     // among the task's since then

  // In a native process, where the ordinal is among those on the resource with the same site.
  StackId stack = 0;
  std::uint64_t site = 0;
  std::uint64_t offset = 0;  // how many bytes had gone the same way
  world::Turnaround turnaround;
};

// A sleep of a native process that has a rival, and so is work that may take too long.
struct RacedSleep {
  const TimerLife* timer;
  StackId stack;
  std::uint64_t site;
  std::uint32_t occurrence;
};
std::vector<RacedSleep> find_raced_sleeps(const Timeline& timeline);

// In order of position.
std::vector<LatentPlace> find_latent_places(const Timeline& timeline);

// Ids are made of lineage, site and occurrence, so they are the same in every run of the same code.
std::string boundary_id(const Timeline& timeline, const Suspension& suspension);
std::string boundary_id(const Timeline& timeline, const LatentPlace& place);
std::string boundary_id(const Timeline& timeline, const RacedSleep& sleep);

constexpr std::string_view boundary_of(std::string_view injection) {
  return injection.substr(0, injection.find('-'));
}

// In order of position.
std::vector<Boundary> list_boundaries(const Timeline& timeline);

// The sizes at which to cut a transfer: the first byte, the middle, all but the last byte, each
// line end, and the edges and middle of each write by a peer in the same process.
std::vector<std::uint32_t> cuts_for(const Timeline& timeline, const LatentPlace& place);

}  // namespace halfdone
