#include "replayer/explore/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "recorder/probe/clock.hpp"
#include "replayer/analysis/event_order.hpp"
#include "replayer/analysis/in_flight.hpp"
#include "replayer/analysis/operation.hpp"
#include "replayer/explore/boundaries.hpp"
#include "replayer/explore/hold_plan.hpp"
#include "replayer/explore/native_plan.hpp"
#include "replayer/explore/targets.hpp"

namespace halfdone {
namespace {

// How many from each end of a long sequence are kept when sampling.
constexpr std::size_t kEndOccurrences = 3;
constexpr std::size_t kEndSteps = 4;
constexpr std::size_t kEndCuts = 6;
constexpr std::size_t kEndStepsOfPicked = 2;
constexpr std::size_t kEndCutsOfPicked = 2;
constexpr std::size_t kEndInjectionsAtBoundary = 16;
constexpr std::size_t kHoldTurns = 3;

class Planner {
 public:
  Planner(const Timeline& baseline, bool exhaustive, std::string_view only_boundary = {})
      : baseline_(baseline),
        exhaustive_(exhaustive),
        only_boundary_(only_boundary),
        latent_(find_latent_places(baseline)),
        in_flight_(baseline) {
    choose_occurrences();
  }

  Plan plan() && {
    if (!is_limited_by_op(baseline_) || !only_boundary_.empty()) {
      plan_whole_program();
    }
    for (const CallLife* call : calls_to_restart(baseline_)) {
      plan_restarts(*call);
    }
    std::ranges::stable_sort(plan_.injections, {}, [&](const PlannedInjection& planned) {
      // A cancel is judged by those before it, so they keep their order.
      const Injection& injection = planned.injection;
      const bool in_order = injection.cause == Cause::cancel && !injection.restart;
      const Suspension& wait = baseline_.task(planned.task)->suspension_by(planned.position);
      return std::tuple(injection.cause, in_order, in_order ? 0 : planned.complexity(),
                        !in_order && !likeliest_.contains(&wait), planned.position);
    });
    return std::move(plan_);
  }

 private:
  void plan_whole_program() {
    for (const auto& [id, timer] : baseline_.timers) {
      if (!timer.fired && timer.deadline > timer.set_time &&
          baseline_.task(timer.owner) != nullptr) {
        plan_deadline(timer);
      }
    }
    for (const auto& [id, task] : baseline_.tasks) {
      for (const Suspension& suspension :
           std::span(task.suspensions).first(is_the_runtimes(task) ? 0 : task.suspensions.size())) {
        const bool before_start = &suspension == &task.suspensions.front();
        if (before_start ? task.task.parent != 0 : suspension.stack != 0) {
          plan_cancels(suspension, aimed_at(task, Cause::cancel), kEndSteps);
        }
      }
    }
    for (const LatentPlace& place : latent_) {
      if (!is_the_runtimes(*place.task)) {
        plan_cuts(place, aimed_at(*place.task, Cause::cancel), kEndCuts);
      }
    }
  }

  // A call that nobody named is looked at less closely.
  void plan_restarts(const CallLife& call) {
    const TaskLife& task = *baseline_.task(call.task);
    const bool named = call.has(roles_of(Role::restartable));
    PlannedInjection base = aimed_at(task, Cause::cancel);
    base.injection.restart = true;
    base.trigger.call_site = call.site;
    base.call = &call;
    for (const Suspension* wait = task.suspension_after(call.started);
         wait != nullptr && wait->at < call.ended; wait = task.suspension_after(wait->at)) {
      plan_cancels(*wait, base, named ? kEndSteps : kEndStepsOfPicked);
    }
    for (const LatentPlace& place : latent_between(call.started, call.ended)) {
      if (place.task == &task &&
          (named || exhaustive_ || !place.movement->outgoing || task.timers_first)) {
        plan_cuts(place, base, named ? kEndCuts : kEndCutsOfPicked);
      }
    }
  }

  [[nodiscard]] std::span<const LatentPlace> latent_between(EventIndex first,
                                                            EventIndex last) const {
    const auto position = [](const LatentPlace& place) { return place.movement->at; };
    const auto begin = std::ranges::upper_bound(latent_, first, {}, position);
    return {begin, std::max(begin, std::ranges::lower_bound(latent_, last, {}, position))};
  }

  void choose_occurrences() {
    using Group = std::tuple<std::uint64_t, std::string_view, std::uint32_t>;
    std::map<Group, std::vector<const Suspension*>> groups;
    for (const auto& [id, task] : baseline_.tasks) {
      for (const Suspension& wait : task.suspensions) {
        groups[{wait.site, task.task.name, in_flight_.state_at(id, wait.at)}].push_back(&wait);
      }
    }
    for (const auto& [group, all] : groups) {
      for (std::size_t index = 0; index < all.size(); ++index) {
        if (is_near_end(index, all.size(), kEndOccurrences)) {
          sampled_.insert(all[index]);
        }
        if (std::get<2>(group) != 0 && index == 0) {
          likeliest_.insert(all[index]);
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
    return first_after(turns(task), index, &Turn::at) - turns(task).begin();
  }
  [[nodiscard]] EventIndex start_of_turn(const TaskLife& task, std::size_t turn) const {
    return turn < turns(task).size() ? turns(task)[turn].at : kNoEvent - 1;
  }

  [[nodiscard]] PlannedInjection aimed_at(const TaskLife& task, Cause cause) const {
    return {.injection = {.process = baseline_.process().id, .cause = cause},
            .trigger = {.cause = cause},
            .thread = task.task.thread,
            .task = task.task.id,
            .margin = 1};
  }

  const Suspension& anchor(PlannedInjection& planned, EventIndex position) const {
    const Suspension& suspension = baseline_.task(planned.task)->suspension_by(position);
    planned.position = position;
    planned.trigger.anchor = place_of(baseline_, suspension);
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
    id = fmt::format("{}-{}{}", boundary,
                     planned.injection.cause == Cause::deadline ? 'd'
                     : planned.injection.restart                ? 'r'
                                                                : 'c',
                     moment);
    // Several deadlines or calls may lie around one boundary.
    if (const int ordinal = ++uses_[id]; ordinal > 1) {
      id += fmt::format("t{}", ordinal);
    }
    plan_.injections.push_back(std::move(planned));
  }

  void plan_cancels(const Suspension& suspension, const PlannedInjection& base, std::size_t kept) {
    const TaskLife& task = *baseline_.task(suspension.task);
    const std::size_t first = first_turn_after(task, suspension.at);
    const std::size_t end = first_turn_after(task, suspension.resumed);
    const bool resumes = suspension.resumed != kNoEvent && first < end;
    // Some loops wake a task and resume it in one turn, so only just before its step is it ready.
    const bool woken_in_turn = resumes && task.timers_first &&
                               (turns(task)[end - 1].found_io || turns(task)[end - 1].fires_timer);
    const std::size_t steps = end - std::min(first, end) + (woken_in_turn ? 1 : 0);
    for (std::size_t step = 0; step < steps; ++step) {
      if (!is_kept(sampled_.contains(&suspension) && is_near_end(step, steps, kept))) {
        continue;
      }
      PlannedInjection planned = base;
      anchor_at_turn(planned, std::min(first + step, end - 1));
      planned.trigger.before_step = first + step == end;
      planned.injection.moment = resumes && step + 1 == steps ? Moment::ready : Moment::pending;
      planned.injection.step = step;
      planned.can_hold = step + 2 == steps && turns(task)[first + step].found_io;
      add(planned, boundary_id(baseline_, suspension), std::to_string(step));
    }
  }

  // The tasks whose work a timer could cut off. A sleep is a rival to its task's siblings.
  [[nodiscard]] TaskSet exposed_to(const TimerLife& timer) const {
    const TaskLife* owner = baseline_.task(timer.owner);
    const TaskLife* parent = timer.sleep ? baseline_.task(owner->task.parent) : nullptr;
    const TaskLife& head = parent != nullptr ? *parent : *owner;
    const EventIndex since =
        head.suspension_by(parent != nullptr ? owner->started() : timer.set).resumed;
    return family_of(baseline_, head.task.id, since, timer.ended);
  }

  void plan_deadline(const TimerLife& timer) {
    const TaskLife& owner = *baseline_.task(timer.owner);
    const TaskSet exposed = exposed_to(timer);
    const Suspension& own = owner.suspension_by(timer.set);
    std::vector<std::pair<EventIndex, const Suspension*>> waits{{own.at, &own}};
    std::vector<EventIndex> resumptions{own.resumed};
    std::vector<TaskId> oldest_first(exposed.begin(), exposed.end());
    std::ranges::reverse(oldest_first);
    merge_in_order(oldest_first);
    for (const TaskId id : oldest_first) {
      const TaskLife& task = *baseline_.task(id);
      for (const Suspension* wait = &task.suspension_by(timer.set);
           wait != std::to_address(task.suspensions.end()) && wait->at < timer.ended; ++wait) {
        if (wait->stack != 0 && wait->resumed > timer.set) {
          waits.emplace_back(wait->at, wait);
          resumptions.push_back(wait->resumed);
        }
      }
    }
    merge_in_order(waits);
    merge_in_order(resumptions);

    PlannedInjection base = aimed_at(owner, Cause::deadline);
    base.trigger.timer = timer.ordinal;
    const std::size_t first = first_turn_after(owner, timer.set);
    // In most loops a timer fires at the end of a turn, and so must outlast that turn.
    const std::size_t lag = owner.timers_first ? 0 : 1;
    const std::size_t end = std::max(first_turn_after(owner, timer.ended), lag) - lag;
    const std::size_t last = end + lag - 1;
    // Its control must leave the operation time to finish.
    const Nanoseconds length = timer.deadline - timer.set_time;
    base.margin =
        (length / 4) + (first <= last && last < turns(owner).size()
                            ? 2 * std::max<Nanoseconds>(turns(owner)[last].time - timer.set_time, 0)
                            : 0);
    auto latest = waits.begin();
    for (std::size_t turn = first; turn < end; ++turn) {
      const EventIndex firing = start_of_turn(owner, turn + lag);
      while (latest + 1 != waits.end() && latest[1].first <= firing) {
        ++latest;
      }
      const Suspension& wait = *latest->second;
      if (!exhaustive_ && !sampled_.contains(&wait)) {
        ++plan_.skipped;
        continue;
      }
      const auto resumption = std::ranges::upper_bound(resumptions, firing);
      const std::size_t step = turn + lag - first_turn_after(owner, wait.at);
      const std::size_t left =
          first_turn_after(owner, resumption != resumptions.end() ? *resumption : timer.ended) -
          turn - lag;
      if (is_kept(step <= kEndSteps || left <= kEndSteps)) {
        plan_deadline_step(base, turn, wait, step, left);
      }
    }
    for (const LatentPlace& place : latent_between(timer.set, timer.ended)) {
      if (exposed.contains(place.task->task.id)) {
        plan_cuts(place, base, kEndCuts);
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

  void plan_cuts(const LatentPlace& place, PlannedInjection planned, std::size_t kept) {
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
      if (is_kept(is_near_end(index, cuts.size(), kept) || cuts[index] == movement.size / 2)) {
        planned.injection.cut = planned.trigger.cut = cuts[index];
        planned.is_main_cut = cuts[index] == movement.size / 2;
        add(planned, boundary_id(baseline_, place), fmt::format("p{}", cuts[index]));
      }
    }
  }

  const Timeline& baseline_;
  bool exhaustive_;
  std::string_view only_boundary_;
  std::vector<LatentPlace> latent_;
  InFlight in_flight_;
  std::set<const Suspension*> sampled_;
  std::set<const Suspension*> likeliest_;  // the first of each group that has an effect in flight
  std::unordered_map<std::string, int> uses_;
  Plan plan_;
};

Plan plan_for(const Timeline& baseline, bool exhaustive, std::string_view only_boundary) {
  return baseline.process().native ? plan_native(baseline, exhaustive, only_boundary)
                                   : Planner(baseline, exhaustive, only_boundary).plan();
}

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

PlannedInjection PlannedInjection::held() const {
  return {.injection = {std::string(boundary_of(injection.id)) + "-h", injection.process,
                        Cause::hold, Moment::ready},
          .trigger = {.cause = Cause::hold, .anchor = trigger.anchor},
          .thread = thread,
          .task = task,
          .position = position};
}

world::Trigger PlannedInjection::control() const {
  world::Trigger control = trigger;
  control.short_by = margin;
  control.again = 0;
  control.stall.ready = false;
  return control;
}

world::Trigger PlannedInjection::twice(const Timeline& baseline) const {
  return {.cause = Cause::cancel,
          .anchor = place_of(baseline, *baseline.task(task)->suspension_after(call->started)),
          .call_site = call->site,
          .repeats = true};
}

int PlannedInjection::complexity() const {
  return (injection.moment == Moment::ready ? 1 : 0) + (injection.late ? 2 : 0) +
         (injection.cut != 0 ? 4 : 0) + static_cast<int>(trigger.stall.passed) +
         (injection.again != 0 ? 8 : 0) +
         (injection.cause == Cause::deadline ? 0
          : injection.restart                ? 16
                                             : 32);
}

world::Place place_of(const Timeline& timeline, const Suspension& suspension) {
  return {timeline.task(suspension.task)->task.lineage, suspension.site, suspension.occurrence};
}

Plan plan_injections(const Timeline& baseline, bool exhaustive) {
  return plan_for(baseline, exhaustive, {});
}

std::vector<PlannedInjection> plan_at(const Timeline& baseline, std::string_view id) {
  if (boundary_of(id) != id) {
    const std::optional<PlannedInjection> one = find_injection(baseline, id);
    return one ? std::vector{*one} : std::vector<PlannedInjection>();
  }
  const Plan all = plan_for(baseline, true, id);
  std::vector<PlannedInjection> sample;
  for (std::size_t index = 0; index < all.injections.size(); ++index) {
    if (is_near_end(index, all.injections.size(), kEndInjectionsAtBoundary)) {
      sample.push_back(all.injections[index]);
    }
  }
  return sample;
}

std::optional<PlannedInjection> find_injection(const Timeline& baseline, std::string_view id) {
  const std::string_view boundary = boundary_of(id);
  if (boundary.empty()) {
    return std::nullopt;
  }
  std::uint32_t again = 0;
  constexpr std::string_view kAgain = "-again";
  if (const std::size_t at = id.rfind(kAgain); at != std::string_view::npos) {
    std::from_chars(id.data() + at + kAgain.size(), id.data() + id.size(), again);
  }
  std::vector<PlannedInjection> all = plan_for(baseline, true, boundary).injections;
  for (std::size_t index = 0; index < all.size(); ++index) {
    const PlannedInjection plain = all[index];
    if (baseline.process().native) {
      std::ranges::move(stall_aftermaths(plain, true), std::back_inserter(all));
    }
    for (const PlannedInjection& variant : {plain, plain.late(), plain.again(again)}) {
      if (id == boundary || variant.injection.id == id) {
        return variant;
      }
    }
    if (plain.injection.cause == Cause::cancel && plain.held().injection.id == id) {
      return plain.held();
    }
  }
  return find_hold(baseline, id);
}

}  // namespace halfdone
