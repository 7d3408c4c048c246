#include "replayer/explore/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "recorder/probe/clock.hpp"
#include "replayer/analysis/operation.hpp"
#include "replayer/explore/boundaries.hpp"

namespace halfdone {
namespace {

// How many from each end of a long sequence are kept when sampling.
constexpr std::size_t kEndOccurrences = 3;
constexpr std::size_t kEndSteps = 4;
constexpr std::size_t kEndCuts = 6;
constexpr std::size_t kHoldTurns = 3;

bool is_near_end(std::size_t index, std::size_t count, std::size_t kept) {
  return index < kept || index + kept >= count;
}

class Planner {
 public:
  Planner(const Timeline& baseline, bool exhaustive, std::string_view only_boundary = {})
      : baseline_(baseline),
        exhaustive_(exhaustive),
        only_boundary_(only_boundary),
        latent_(find_latent_places(baseline)) {
    choose_occurrences();
  }

  Plan plan() && {
    for (const auto& [id, timer] : baseline_.timers) {
      if (!timer.fired && timer.deadline > timer.set_time &&
          baseline_.task(timer.owner) != nullptr) {
        plan_deadline(timer);
      }
    }
    for (const auto& [id, task] : baseline_.tasks) {
      if (!is_the_runtimes(task)) {
        plan_cancels(task);
      }
    }
    for (const LatentPlace& place : latent_) {
      if (!is_the_runtimes(*place.task)) {
        plan_cuts(place, aimed_at(*place.task, Cause::cancel));
      }
    }
    std::ranges::stable_sort(plan_.injections, {}, [](const PlannedInjection& planned) {
      // A cancel is judged by those before it, so they keep their order.
      const Cause cause = planned.injection.cause;
      return std::tuple(cause, cause == Cause::deadline ? planned.complexity() : 0,
                        planned.position);
    });
    return std::move(plan_);
  }

 private:
  void choose_occurrences() {
    std::map<std::pair<std::uint64_t, std::string_view>, std::vector<const Suspension*>> by_site;
    for (const auto& [id, task] : baseline_.tasks) {
      for (const Suspension& suspension : task.suspensions) {
        by_site[{suspension.site, task.task.name}].push_back(&suspension);
      }
    }
    for (const auto& [site, all] : by_site) {
      for (std::size_t index = 0; index < all.size(); ++index) {
        if (is_near_end(index, all.size(), kEndOccurrences)) {
          sampled_.insert(all[index]);
        }
      }
    }
  }

  // Such as the one that shuts the loop down.
  [[nodiscard]] bool is_the_runtimes(const TaskLife& task) const {
    return !exhaustive_ && task.task.parent == 0 &&
           task.task.id != baseline_.tasks.begin()->first &&
           (task.suspensions.size() == 1 ||
            std::ranges::all_of(
                baseline_.frames(task.suspensions[1].stack),
                [](const Frame& frame) { return frame.origin == Origin::runtime; }));
  }

  [[nodiscard]] const std::vector<Turn>& turns(const TaskLife& task) const {
    return baseline_.turns_of(task.task.thread);
  }
  [[nodiscard]] std::size_t first_turn_after(const TaskLife& task, EventIndex index) const {
    return std::ranges::upper_bound(turns(task), index, {}, &Turn::at) - turns(task).begin();
  }
  [[nodiscard]] EventIndex start_of_turn(const TaskLife& task, std::size_t turn) const {
    return turn < turns(task).size() ? turns(task)[turn].at : kNoEvent - 1;
  }

  [[nodiscard]] PlannedInjection aimed_at(const TaskLife& task, Cause cause) const {
    return {.injection = {.process = baseline_.process().id, .cause = cause},
            .trigger = {.armed = true, .cause = cause, .task = task.task.lineage},
            .thread = task.task.thread,
            .task = task.task.id,
            .margin = 1};
  }

  const Suspension& anchor(PlannedInjection& planned, EventIndex position) const {
    const Suspension& suspension = baseline_.task(planned.task)->suspension_by(position);
    planned.position = position;
    planned.trigger.site = suspension.site;
    planned.trigger.occurrence = suspension.occurrence;
    return suspension;
  }

  void anchor_at_turn(PlannedInjection& planned, std::size_t turn) const {
    const TaskLife& task = *baseline_.task(planned.task);
    planned.trigger.turn = turn - first_turn_after(task, anchor(planned, turns(task)[turn].at).at);
  }

  bool is_kept(bool sampled) {
    plan_.skipped += sampled || exhaustive_ ? 0 : 1;
    return sampled || exhaustive_;
  }

  void add(PlannedInjection planned, const std::string& boundary, const std::string& moment) {
    if (!only_boundary_.empty() && boundary != only_boundary_) {
      return;
    }
    std::string& id = planned.injection.id;
    id = fmt::format("{}-{}{}", boundary, planned.injection.cause == Cause::deadline ? 'd' : 'c',
                     moment);
    // Several deadlines may hang over one boundary.
    if (const int ordinal = ++uses_[id]; ordinal > 1) {
      id += fmt::format("t{}", ordinal);
    }
    plan_.injections.push_back(std::move(planned));
  }

  void plan_cancels(const TaskLife& task) {
    for (const Suspension& suspension : task.suspensions) {
      const std::size_t first = first_turn_after(task, suspension.at);
      const std::size_t end = first_turn_after(task, suspension.resumed);
      const bool before_start = &suspension == &task.suspensions.front();
      if (before_start ? task.task.parent == 0 : suspension.stack == 0) {
        continue;
      }
      for (std::size_t turn = first; turn < end; ++turn) {
        if (!is_kept(sampled_.contains(&suspension) &&
                     is_near_end(turn - first, end - first, kEndSteps))) {
          continue;
        }
        PlannedInjection planned = aimed_at(task, Cause::cancel);
        anchor_at_turn(planned, turn);
        const bool ready = turn + 1 == end && suspension.resumed != kNoEvent;
        planned.injection.moment = ready ? Moment::ready : Moment::pending;
        planned.injection.step = turn - first;
        planned.can_hold = turn + 2 == end && turns(task)[turn].found_io;
        planned.before_start = before_start;
        add(planned, boundary_id(baseline_, suspension), std::to_string(turn - first));
      }
    }
  }

  // The tasks whose work a timer could cut off. A sleep is a rival to its task's siblings.
  [[nodiscard]] std::set<TaskId> exposed_to(const TimerLife& timer) const {
    const TaskLife* owner = baseline_.task(timer.owner);
    const TaskLife* parent = timer.sleep ? baseline_.task(owner->task.parent) : nullptr;
    const TaskLife& head = parent != nullptr ? *parent : *owner;
    const EventIndex since =
        head.suspension_by(parent != nullptr ? owner->started() : timer.set).resumed;
    return family_of(baseline_, head.task.id, since, timer.ended);
  }

  void plan_deadline(const TimerLife& timer) {
    const TaskLife& owner = *baseline_.task(timer.owner);
    const std::set<TaskId> exposed = exposed_to(timer);
    std::vector<const Suspension*> waits{&owner.suspension_by(timer.set)};
    for (const TaskId id : exposed) {
      const TaskLife& task = *baseline_.task(id);
      for (const Suspension* wait = &task.suspension_by(timer.set);
           wait != nullptr && wait->at < timer.ended; wait = task.suspension_after(wait->at)) {
        if (wait->stack != 0 && wait->resumed > timer.set) {
          waits.push_back(wait);
        }
      }
    }
    std::ranges::sort(waits, {}, &Suspension::at);
    std::vector<EventIndex> resumptions;
    std::ranges::transform(waits, std::back_inserter(resumptions), &Suspension::resumed);
    std::ranges::sort(resumptions);

    PlannedInjection base = aimed_at(owner, Cause::deadline);
    base.trigger.timer = timer.ordinal;
    const std::size_t first = first_turn_after(owner, timer.set);
    // A timer fires at the end of a turn, so it must outlast that turn.
    const std::size_t end = std::max<std::size_t>(first_turn_after(owner, timer.ended), 1) - 1;
    // Its control must leave the operation time to finish.
    const Nanoseconds length = timer.deadline - timer.set_time;
    base.margin =
        (length / 4) + (first <= end && end < turns(owner).size()
                            ? 2 * std::max<Nanoseconds>(turns(owner)[end].time - timer.set_time, 0)
                            : 0);
    for (std::size_t turn = first; turn < end; ++turn) {
      const EventIndex turn_end = start_of_turn(owner, turn + 1);
      const Suspension& wait =
          **std::prev(std::ranges::upper_bound(waits, turn_end, {}, &Suspension::at));
      const auto resumption = std::ranges::upper_bound(resumptions, turn_end);
      const std::size_t step = turn + 1 - first_turn_after(owner, wait.at);
      const std::size_t left =
          first_turn_after(owner, resumption != resumptions.end() ? *resumption : timer.ended) -
          turn - 1;
      if (is_kept(sampled_.contains(&wait) && (step <= kEndSteps || left <= kEndSteps))) {
        plan_deadline_step(base, turn, wait, step, left);
      }
    }
    const auto position = [](const LatentPlace& place) { return place.movement->at; };
    for (auto place = std::ranges::upper_bound(latent_, timer.set, {}, position);
         place != latent_.end() && position(*place) < timer.ended; ++place) {
      if (exposed.contains(place->task->task.id)) {
        plan_cuts(*place, base);
      }
    }
  }

  // `left` is how many turns later the exposed work next resumes.
  void plan_deadline_step(PlannedInjection planned, std::size_t turn, const Suspension& wait,
                          std::size_t step, std::size_t left) {
    anchor_at_turn(planned, turn);
    planned.injection.step = step;
    const std::string boundary = boundary_id(baseline_, wait);
    const Turn& found = turns(*baseline_.task(planned.task))[turn];
    if ((found.found_io || found.ends_sleep) && left <= kHoldTurns) {
      PlannedInjection held = planned;
      held.trigger.hold = true;
      held.can_hold = found.found_io;
      add(held, boundary, fmt::format("{}h", step));
    }
    planned.injection.moment = left == 1 ? Moment::ready : Moment::pending;
    add(planned, boundary, std::to_string(step));
  }

  void plan_cuts(const LatentPlace& place, PlannedInjection planned) {
    if (!is_kept(sampled_.contains(place.before))) {
      return;
    }
    const Movement& movement = *place.movement;
    const EventIndex since = anchor(planned, movement.at).at;
    const auto& movements = place.resource->movements;
    planned.trigger.cut_kind = movement.outgoing ? EventKind::send : EventKind::receive;
    planned.trigger.cut_resource = place.resource->resource.id;
    planned.trigger.cut_after =
        std::count_if(&*std::ranges::lower_bound(movements, since, {}, &Movement::at), &movement,
                      [&](const Movement& other) { return other.outgoing == movement.outgoing; });
    planned.injection.moment = Moment::partial;
    planned.can_hold = !movement.outgoing;
    const std::vector<std::uint32_t> cuts = cuts_for(baseline_, place);
    for (std::size_t index = 0; index < cuts.size(); ++index) {
      if (is_kept(is_near_end(index, cuts.size(), kEndCuts) || cuts[index] == movement.size / 2)) {
        planned.injection.cut = planned.trigger.cut = cuts[index];
        add(planned, boundary_id(baseline_, place), fmt::format("p{}", cuts[index]));
      }
    }
  }

  const Timeline& baseline_;
  bool exhaustive_;
  std::string_view only_boundary_;
  std::vector<LatentPlace> latent_;
  std::set<const Suspension*> sampled_;
  std::unordered_map<std::string, int> uses_;
  Plan plan_;
};

}  // namespace

PlannedInjection PlannedInjection::late() const {
  PlannedInjection planned = *this;
  planned.injection.id += "-late";
  planned.injection.late = planned.trigger.late = true;
  planned.trigger.hold = true;
  return planned;
}

PlannedInjection PlannedInjection::again(std::uint32_t boundary) const {
  PlannedInjection planned = *this;
  planned.injection.id += fmt::format("-again{}", boundary);
  planned.injection.again = planned.trigger.again = boundary;
  return planned;
}

world::Trigger PlannedInjection::control() const {
  world::Trigger control = trigger;
  control.short_by = margin;
  control.again = 0;
  return control;
}

int PlannedInjection::complexity() const {
  return (injection.moment == Moment::ready ? 1 : 0) + (injection.late ? 2 : 0) +
         (injection.moment == Moment::partial ? 4 : 0) + (injection.again != 0 ? 8 : 0) +
         (injection.cause != Cause::deadline ? 16 : 0);
}

Plan plan_injections(const Timeline& baseline, bool exhaustive) {
  return Planner(baseline, exhaustive).plan();
}

std::optional<PlannedInjection> find_injection(const Timeline& baseline, std::string_view id) {
  const std::string_view boundary = id.substr(0, id.find('-'));
  if (boundary.empty()) {
    return std::nullopt;
  }
  std::uint32_t again = 0;
  constexpr std::string_view kAgain = "-again";
  if (const std::size_t at = id.rfind(kAgain); at != std::string_view::npos) {
    std::from_chars(id.data() + at + kAgain.size(), id.data() + id.size(), again);
  }
  for (const PlannedInjection& plain : Planner(baseline, true, boundary).plan().injections) {
    for (const PlannedInjection& variant : {plain, plain.late(), plain.again(again)}) {
      if (id == boundary || variant.injection.id == id) {
        return variant;
      }
    }
  }
  return std::nullopt;
}

}  // namespace halfdone
