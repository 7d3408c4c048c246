#include "replayer/explore/boundaries.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "recorder/probe/hash.hpp"
#include "recorder/symbols/native_frames.hpp"
#include "replayer/analysis/event_order.hpp"

namespace halfdone {
namespace {

using probe::mix;

constexpr std::size_t kFarthestWrite = 256;

std::string encode(std::uint64_t hash) {
  constexpr std::string_view kDigits = "0123456789abcdefghjkmnpqrstvwxyz";
  std::string id(8, '0');
  for (char& digit : id) {
    digit = kDigits[hash % kDigits.size()];
    hash /= kDigits.size();
  }
  return id;
}

std::uint64_t hash_of(const Timeline& timeline, const Suspension& suspension) {
  // Not the process's lineage, which would change with the launcher.
  const std::uint64_t task = timeline.task(suspension.task)->task.lineage;
  return mix(mix(mix(timeline.ordinal(), task), suspension.site), suspension.occurrence);
}

void add_edges_of_writes(const Timeline& timeline, const Movement& read,
                         std::set<std::uint32_t>& cuts) {
  std::string_view rest = read.bytes;
  const EventIndex first = read.at - std::min<EventIndex>(read.at, kFarthestWrite);
  for (EventIndex at = read.at; at-- > first;) {
    const Event event = timeline.events()[at];
    if (event.kind == EventKind::send && event.value > 0 && rest.ends_with(event.data)) {
      rest.remove_suffix(event.data.size());
      cuts.insert(rest.size());
      cuts.insert(rest.size() + (event.data.size() / 2));
    }
  }
}

// Even one byte, or a connection, can be slow to come.
std::vector<LatentPlace> find_native_places(const Timeline& timeline) {
  std::vector<LatentPlace> places;
  for (const auto& [id, resource] : timeline.resources) {
    std::unordered_map<std::uint64_t, std::uint32_t> visits;
    std::array<std::uint64_t, 2> moved{};
    world::Turnaround turnaround;
    const auto add = [&, &life = resource](const Movement& movement) {
      const std::uint64_t offset =
          std::exchange(moved[movement.outgoing], moved[movement.outgoing] + movement.size);
      if (movement.outgoing && moved[0] > turnaround.received) {
        turnaround = {offset + ((movement.size + 1) / 2), moved[0]};
      }
      if (const TaskLife* task = timeline.task(movement.task)) {
        const Stack* stack = timeline.stack(timeline.stack_of_work(movement.task, movement.at));
        const std::uint64_t site = mix(stack != nullptr ? stack->site : 0, movement.outgoing);
        places.push_back({&life, &movement, task, &task->suspension_by(movement.at), visits[site]++,
                          stack != nullptr ? stack->id : 0, site, offset, turnaround});
      }
    };
    if (resource.connecting) {
      add(*resource.connecting);
    }
    if (resource.resource.type != ResourceType::file) {
      std::ranges::for_each(resource.movements, add);
    }
  }
  merge_in_order(places, [](const LatentPlace& place) { return place.movement->at; });
  return places;
}

}  // namespace

std::vector<RacedSleep> find_raced_sleeps(const Timeline& timeline) {
  std::vector<RacedSleep> sleeps;
  if (!timeline.process().native) {
    return sleeps;
  }
  std::unordered_map<std::uint64_t, std::uint32_t> visits;
  for (const auto& [id, timer] : timeline.timers) {
    const Stack* stack = timeline.stack(timeline.stack_of_work(timer.owner, timer.set));
    if (timer.sleep && stack != nullptr &&
        std::ranges::any_of(timeline.frames(stack->id), symbols::is_race, &Frame::function)) {
      sleeps.push_back({&timer, stack->id, stack->site, visits[stack->site]++});
    }
  }
  return sleeps;
}

std::vector<LatentPlace> find_latent_places(const Timeline& timeline) {
  if (timeline.process().native) {
    return find_native_places(timeline);
  }
  std::vector<LatentPlace> places;
  for (const auto& [id, resource] : timeline.resources) {
    if (resource.resource.type == ResourceType::file || resource.only_wakes()) {
      continue;
    }
    for (const Movement& movement : resource.movements) {
      if (movement.size < 2) {
        continue;
      }
      std::vector<const TaskLife*> tasks;
      if (const TaskLife* task = timeline.task(movement.task)) {
        tasks.push_back(task);
      } else if (!movement.outgoing) {
        tasks = timeline.woken_by(movement);
      }
      for (const TaskLife* task : tasks) {
        places.push_back({&resource, &movement, task, &task->suspension_by(movement.at), 0});
      }
    }
  }
  merge_in_order(places, [](const LatentPlace& place) { return place.movement->at; });
  IdTable<const LatentPlace*> latest;
  for (LatentPlace& place : places) {
    const LatentPlace* previous = std::exchange(latest[place.task->task.id], &place);
    place.ordinal =
        previous != nullptr && previous->before == place.before ? previous->ordinal + 1 : 0;
  }
  return places;
}

std::string boundary_id(const Timeline& timeline, const Suspension& suspension) {
  return encode(hash_of(timeline, suspension));
}

std::string boundary_id(const Timeline& timeline, const LatentPlace& place) {
  const std::uint64_t since =
      timeline.process().native
          ? mix(mix(timeline.ordinal(), place.resource->resource.id), place.site)
          : hash_of(timeline, *place.before);
  return encode(mix(since, place.ordinal));
}

std::string boundary_id(const Timeline& timeline, const RacedSleep& sleep) {
  return encode(mix(mix(timeline.ordinal(), sleep.site), sleep.occurrence));
}

std::vector<Boundary> list_boundaries(const Timeline& timeline) {
  std::vector<Boundary> boundaries;
  const ProcessId process = timeline.process().id;
  for (const Suspension* wait : timeline.waits_in_order()) {
    const TaskLife& task = *timeline.task(wait->task);
    const bool before_start = wait->at == task.started();
    if (before_start ? task.task.parent != 0 || task.task.hasCanceller : wait->stack != 0) {
      boundaries.push_back({boundary_id(timeline, *wait), process, wait->task,
                            before_start ? task.started_by : wait->stack, wait->at});
    }
  }
  for (const LatentPlace& place : find_latent_places(timeline)) {
    const Suspension* next =
        place.movement->task != 0 ? place.task->suspension_after(place.movement->at) : nullptr;
    boundaries.push_back(
        {boundary_id(timeline, place), process, place.task->task.id,
         place.stack != 0 ? place.stack : (next != nullptr ? next : place.before)->stack,
         place.movement->at, true});
  }
  for (const RacedSleep& sleep : find_raced_sleeps(timeline)) {
    boundaries.push_back(
        {boundary_id(timeline, sleep), process, sleep.timer->owner, sleep.stack, sleep.timer->set});
  }
  merge_in_order(boundaries, &Boundary::event);
  return boundaries;
}

std::vector<std::uint32_t> cuts_for(const Timeline& timeline, const LatentPlace& place) {
  const Movement& movement = *place.movement;
  const auto size = static_cast<std::uint32_t>(movement.size);
  std::set<std::uint32_t> cuts{1, size / 2, size - 1};
  for (std::size_t end = movement.bytes.find('\n'); end != std::string_view::npos;
       end = movement.bytes.find('\n', end + 1)) {
    cuts.insert(end + 1);
  }
  if (!movement.outgoing) {
    add_edges_of_writes(timeline, movement, cuts);
  }
  if (!movement.outgoing && cuts.size() <= 4) {
    // Nothing tells where its messages end, and there may be several.
    cuts.insert({size / 4, size / 4 * 3});
  }
  cuts.erase(0);
  cuts.erase(size);
  return {cuts.begin(), cuts.end()};
}

}  // namespace halfdone
