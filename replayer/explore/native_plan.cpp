#include "replayer/explore/native_plan.hpp"

#include <fmt/format.h>

#include "recorder/probe/hash.hpp"
#include "replayer/analysis/event_order.hpp"
#include "replayer/analysis/in_flight.hpp"
#include "replayer/explore/boundaries.hpp"
#include "replayer/explore/targets.hpp"

namespace halfdone {
namespace {

using world::Stall;

constexpr std::size_t kEndVisits = 3;
constexpr std::size_t kEndCuts = 3;
constexpr std::uint32_t kMostPassed = 3;

class NativePlanner {
 public:
  NativePlanner(const Timeline& baseline, bool exhaustive, std::string_view only_boundary)
      : baseline_(baseline),
        exhaustive_(exhaustive),
        only_boundary_(only_boundary),
        limited_(is_limited_by_op(baseline) && only_boundary.empty()) {
    for (const CallLife* call : calls_to_restart(baseline)) {
      restarts_[call->task] = call;
    }
  }

  Plan plan() && {
    const std::vector<LatentPlace> places = find_latent_places(baseline_);
    InFlight in_flight(baseline_);
    const auto state_at = [&](TaskId task, EventIndex at) {
      return probe::mix(0, in_flight.state_at(task, at));
    };
    // A connection's task does all I/O from one site, so the latest timer tells its uses apart.
    std::vector<std::pair<EventIndex, StackId>> timers{{0, 0}};
    for (const auto& [id, timer] : baseline_.timers) {
      timers.emplace_back(timer.set, baseline_.stack_of_work(timer.owner, timer.set));
    }
    for_each_sampled(
        places,
        [&](const LatentPlace& place) {
          return place.site + state_at(place.task->task.id, place.movement->at) +
                 std::prev(
                     first_after(timers, place.movement->at, &decltype(timers)::value_type::first))
                     ->second;
        },
        [&](const LatentPlace& place) { plan_transfer(place); });
    for_each_sampled(
        find_raced_sleeps(baseline_), [](const RacedSleep& sleep) { return sleep.site; },
        [&](const RacedSleep& sleep) { plan_sleep(sleep); });
    for_each_sampled(
        baseline_.waits_in_order(),
        [&](const Suspension* wait) {
          return wait->site + state_at(wait->task, wait->at) +
                 std::hash<std::string>()(baseline_.task(wait->task)->task.name);
        },
        [&](const Suspension* wait) { plan_wait(*wait); });
    std::ranges::stable_sort(plan_.injections, {}, [](const PlannedInjection& planned) {
      const Injection& injection = planned.injection;
      return std::tuple(injection.cause, !injection.restart, planned.position);
    });
    return std::move(plan_);
  }

 private:
  template <typename Place, typename SiteOf, typename Visit>
  void for_each_sampled(const std::vector<Place>& places, SiteOf site_of, Visit visit) {
    std::unordered_map<std::uint64_t, std::size_t> visits;
    std::unordered_map<std::uint64_t, std::size_t> passed;
    for (const Place& place : places) {
      ++visits[site_of(place)];
    }
    for (const Place& place : places) {
      if (is_kept(is_near_end(passed[site_of(place)]++, visits[site_of(place)], kEndVisits))) {
        visit(place);
      }
    }
  }

  bool is_kept(bool sampled) {
    plan_.skipped += sampled || exhaustive_ ? 0 : 1;
    return sampled || exhaustive_;
  }

  [[nodiscard]] PlannedInjection aimed_at(const TaskLife& task, Cause cause,
                                          EventIndex position) const {
    return {.injection = {.process = baseline_.process().id, .cause = cause},
            .trigger = {.cause = cause},
            .task = task.task.id,
            .position = position,
            .margin = 1};
  }

  // The ways in which the task can be cancelled at this event, with nothing held yet.
  [[nodiscard]] std::vector<PlannedInjection> cancels_of(const TaskLife& task,
                                                         EventIndex at) const {
    PlannedInjection planned = aimed_at(task, Cause::cancel, at);
    if (const auto found = restarts_.find(task.task.id); found != restarts_.end()) {
      const CallLife& call = *found->second;
      planned.injection.restart = true;
      planned.trigger.call_site = call.site;
      planned.call = &call;
      return call.started < at && at < call.ended ? std::vector{planned}
                                                  : std::vector<PlannedInjection>();
    }
    return limited_ || task.task.inferred || task.task.uncancellable
               ? std::vector<PlannedInjection>()
               : std::vector{planned};
  }

  void add(PlannedInjection planned, const std::string& boundary, const std::string& moment) {
    const bool stalls = planned.injection.cause == Cause::deadline;
    if ((only_boundary_.empty() || boundary == only_boundary_) && !(stalls && limited_)) {
      planned.injection.id = fmt::format("{}-{}{}", boundary,
                                         stalls                      ? 'd'
                                         : planned.injection.restart ? 'r'
                                                                     : 'c',
                                         moment);
      plan_.injections.push_back(std::move(planned));
    }
  }

  // KJ does not read the clock to set a timer, and waits for each in one step.
  [[nodiscard]] std::uint32_t blind_steps(StackId stack) const {
    constexpr std::uint32_t kStepsOfAnyRuntime = 8;
    const Frame* own = baseline_.own_frame(stack);
    const bool is_kj = std::ranges::any_of(baseline_.frames(stack), [](const Frame& frame) {
      return frame.function.starts_with("kj::") || frame.file.find("/libkj") != std::string::npos;
    });
    return is_kj ? 1 : own == nullptr || own->line == 0 ? kStepsOfAnyRuntime : 0;
  }

  void plan_transfer(const LatentPlace& place) {
    const Movement& movement = *place.movement;
    const bool connects = movement.size == 0;
    std::vector<std::uint32_t> cuts{0};
    const std::vector<std::uint32_t> all =
        connects ? std::vector<std::uint32_t>() : cuts_for(baseline_, place);
    for (std::size_t index = 0; index < all.size(); ++index) {
      if (is_kept(is_near_end(index, all.size(), kEndCuts) || all[index] == movement.size / 2)) {
        cuts.push_back(all[index]);
      }
    }
    std::vector<PlannedInjection> ways = cancels_of(*place.task, movement.at);
    ways.push_back(aimed_at(*place.task, Cause::deadline, movement.at));
    for (PlannedInjection& planned : ways) {
      for (const std::uint32_t cut : cuts) {
        planned.trigger.stall = {.of = connects            ? Stall::Of::connect
                                       : movement.outgoing ? Stall::Of::send
                                                           : Stall::Of::receive,
                                 .resource = place.resource->resource.id,
                                 .offset = place.offset + cut,
                                 .turnaround = place.turnaround,
                                 .blind_steps = blind_steps(place.stack)};
        planned.injection.cut = planned.trigger.cut = cut;
        planned.is_main_cut = cut == movement.size / 2;
        planned.injection.moment = cut != 0 ? Moment::partial : Moment::pending;
        planned.can_hold = !movement.outgoing;
        add(planned, boundary_id(baseline_, place), cut != 0 ? fmt::format("p{}", cut) : "0h");
      }
    }
  }

  void plan_sleep(const RacedSleep& sleep) {
    PlannedInjection planned =
        aimed_at(*baseline_.task(sleep.timer->owner), Cause::deadline, sleep.timer->set);
    planned.trigger.stall = {
        .of = Stall::Of::sleep, .site = sleep.site, .offset = sleep.occurrence};
    add(planned, boundary_id(baseline_, sleep), "0h");
  }

  void plan_wait(const Suspension& wait) {
    const TaskLife& task = *baseline_.task(wait.task);
    const bool before_start = wait.at == task.started();
    if (before_start ? task.task.parent == 0 && !task.task.hasCanceller : wait.stack == 0) {
      return;
    }
    const std::string boundary = boundary_id(baseline_, wait);
    const bool resumes = baseline_.ends_normally(wait);
    for (PlannedInjection& planned : cancels_of(task, wait.at)) {
      planned.trigger.anchor = place_of(baseline_, wait);
      if (!before_start) {
        add(planned, boundary, "0");
      }
      planned.trigger.before_step = true;
      planned.injection.moment = before_start ? Moment::pending : Moment::ready;
      planned.injection.step = before_start ? 0 : 1;
      if (resumes) {
        add(planned, boundary, std::to_string(planned.injection.step));
      }
    }
    if (resumes && !before_start) {
      PlannedInjection planned = aimed_at(task, Cause::deadline, wait.at);
      planned.injection.moment = Moment::ready;
      planned.trigger.anchor = place_of(baseline_, wait);
      planned.trigger.before_step = true;
      planned.trigger.stall.of = Stall::Of::task;
      add(planned, boundary, "1");
    }
  }

  const Timeline& baseline_;
  bool exhaustive_;
  std::string_view only_boundary_;
  bool limited_;
  std::unordered_map<TaskId, const CallLife*> restarts_;
  Plan plan_;
};

}  // namespace

Plan plan_native(const Timeline& baseline, bool exhaustive, std::string_view only_boundary) {
  return NativePlanner(baseline, exhaustive, only_boundary).plan();
}

std::vector<PlannedInjection> stall_aftermaths(const PlannedInjection& planned, bool is_elsewhere) {
  const Stall& stall = planned.trigger.stall;
  std::vector<PlannedInjection> next;
  if (planned.injection.cause != Cause::deadline || stall.ready || planned.injection.late) {
    return next;
  }
  if (is_elsewhere && stall.passed < kMostPassed) {
    PlannedInjection& later = next.emplace_back(planned);
    std::string& id = later.injection.id;
    id.resize(stall.passed != 0 ? id.rfind('t') : id.size());
    id += fmt::format("t{}", ++later.trigger.stall.passed + 1);
    later.trigger.stall.lasts = 0;
  }
  if (stall.resource != 0) {
    PlannedInjection& ready = next.emplace_back(planned);
    ready.injection.id += "-ready";
    ready.injection.moment = Moment::ready;
    ready.trigger.stall.ready = true;
  }
  return next;
}

}  // namespace halfdone
