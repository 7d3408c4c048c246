#include "gui/models/scene.hpp"

#include <set>

#include "replayer/analysis/kinds.hpp"

namespace halfdone::gui {
namespace {

constexpr Slot kNearby = 64;
constexpr Slot kWidestFocus = 160;
constexpr double kNarrowestFocus = 36;
constexpr std::size_t kUsualLanes = 7;

EventIndex anchor_in_baseline(const Recording& recording, const Finding* account) {
  const Tried* tried = account != nullptr ? recording.tried_by_id(account->injection.id) : nullptr;
  return tried != nullptr ? tried->boundary->event : account != nullptr ? account->landed : 0;
}

// Parts of two runs begin at different places, so the boundary must show which are the same.
std::pair<Slot, Slot> find_pin(const Recording& recording, const Finding* account,
                               const Scene::Tracks& tracks) {
  if (account == nullptr || (tracks[kBaseline]->is_whole && tracks[kInjected]->is_whole)) {
    return {0, 0};
  }
  const Lanes& baseline = tracks[kBaseline]->lanes;
  const Lanes& injected = tracks[kInjected]->lanes;
  if (baseline.points.empty() || injected.injections.empty()) {
    return {0, 0};
  }
  const Slot theirs = baseline.slot_of(anchor_in_baseline(recording, account));
  const Point& boundary = baseline.points[theirs];
  for (Slot own = injected.injections.front(); own-- > 0;) {
    const Point& point = injected.points[own];
    if (point.mark == boundary.mark &&
        injected.lanes[point.lane].key == baseline.lanes[boundary.lane].key) {
      return {own, theirs};
    }
  }
  return {injected.injections.front(), theirs};
}

}  // namespace

std::shared_ptr<const Scene> Scene::load_near(const std::shared_ptr<const Recording>& recording,
                                              std::size_t choice,
                                              std::shared_ptr<const Track> baseline,
                                              const Stop& stop) {
  const auto& [process, account, number] = recording->choices.at(choice);
  Tracks tracks{std::move(baseline)};
  if (tracks[kBaseline] == nullptr) {
    tracks[kBaseline] = std::make_shared<Track>(recording, 0, process,
                                                anchor_in_baseline(*recording, account), stop);
  }
  if (account != nullptr) {
    tracks[kInjected] = std::make_shared<Track>(recording, account->witness, account->process,
                                                account->landed, stop);
  }
  return std::make_shared<Scene>(recording, choice, std::move(tracks));
}

std::shared_ptr<const Scene> Scene::load_whole(const Scene& near, const Stop& stop) {
  Tracks tracks = near.tracks;
  for (auto& track : tracks) {
    if (track != nullptr && !track->is_whole) {
      track = std::make_shared<Track>(near.recording, track->run().id, track->names.process().id,
                                      std::nullopt, stop);
    }
  }
  return std::make_shared<Scene>(near.recording, near.choice, std::move(tracks));
}

Scene::Scene(std::shared_ptr<const Recording> from, std::size_t index, Tracks loaded)
    : recording(std::move(from)),
      choice(index),
      tracks(std::move(loaded)),
      axis(lanes(kBaseline), has(kInjected) ? &lanes(kInjected) : nullptr,
           find_pin(*recording, account(), tracks)) {
  const Lanes& run = lanes(main_side());
  const auto count = static_cast<double>(run.points.size());
  focus = {0, count};
  if (!run.injections.empty()) {
    landing = injection = {run.points[run.injections.front()].lane, run.injections.front()};
  }
  if (has(kInjected) && injection.slot != kNone) {
    trace_story();
    choose_lanes();
  }
  const double margin = std::max(
      {2.0, (focus.last - focus.first) * 0.08, (kNarrowestFocus - (focus.last - focus.first)) / 2});
  const double end = std::max({count, static_cast<double>(lanes(kBaseline).points.size()), 12.0});
  focus = {std::max(-0.02 * end, focus.first - margin),
           std::min(focus.last + (1.5 * margin), (1.02 * end) + 4)};
}

Spot Scene::spot_of(EventIndex event) const {
  if (!has(kInjected) || !tracks[kInjected]->holds(event)) {
    return {};
  }
  const Slot slot = lanes(kInjected).slot_of(event);
  return {lanes(kInjected).points[slot].lane, slot};
}

Spot Scene::spot_of(const Effect& effect) const {
  // One that only the comparison of objects shows has no event, and was made by the time of the
  // wait.
  const Lanes& run = lanes(main_side());
  const LaneId task = run.lane_of_task(effect.task);
  if (effect.event == 0) {
    const Slot wait =
        task != kNone && injection.slot != kNone ? run.wait_by(task, landing.slot) : kNone;
    return wait != kNone ? Spot{task, wait} : injection;
  }
  const Spot spot = spot_of(effect.event);
  if (spot.slot == kNone || run.points[spot.slot].event == effect.event) {
    return spot;
  }
  for (Slot slot = spot.slot; slot < std::min<std::size_t>(spot.slot + kNearby, run.points.size());
       ++slot) {
    const Point& point = run.points[slot];
    if (run.lanes[point.lane].name == effect.resource && point.actor() == task) {
      return {point.lane, slot};
    }
  }
  return {task != kNone ? task : spot.lane, spot.slot};
}

void Scene::trace_story() {
  const Lanes& run = lanes(kInjected);
  const Finding& finding = *account();
  const auto at = [&](Slot slot) { return Spot{run.points[slot].lane, slot}; };
  for (Slot slot = injection.slot;
       slot < std::min<std::size_t>(injection.slot + kNearby, run.points.size()) &&
       finding.injection.cause != Cause::hold;
       ++slot) {
    if (run.points[slot].mark == Mark::cancel ||
        (run.points[slot].mark == Mark::timeout && landing.slot == injection.slot)) {
      landing = at(slot);
      if (run.points[slot].mark == Mark::cancel) {
        break;
      }
    }
  }
  const auto first_harm = std::ranges::upper_bound(run.harms, injection.slot);
  const Spot failure =
      first_harm != run.harms.end() && finding.grade == Grade::confirmed ? at(*first_harm) : Spot{};
  for (const Effect& leak : finding.leaks) {
    const Spot from = spot_of(leak);
    Spot to = leak.metAt ? spot_of(*leak.metAt) : Spot{};
    to = to.slot == kNone || (to.slot <= std::max(landing.slot, from.slot) &&
                              failure.slot != kNone && finding.kind != kind::kPublishAfterAck)
             ? failure
             : to;
    leaks.push_back(
        {from, to.slot != kNone ? to : Spot{from.lane, static_cast<Slot>(run.points.size() - 1)},
         to.slot != kNone});
  }
  beats.push_back({Beat::Sort::cancellation, landing});
  if (!leaks.empty()) {
    beats.insert(leaks.front().from.slot <= landing.slot || leaks.front().from.slot == kNone
                     ? beats.begin()
                     : beats.end(),
                 {Beat::Sort::leak, leaks.front().from});
  }
  if (!finding.harm.empty()) {
    const Spot harm = leaks.empty() ? failure : leaks.front().to;
    beats.insert(beats.end() - (!leaks.empty() && leaks.front().breaks_promise() ? 1 : 0),
                 {Beat::Sort::harm, harm});
  }
  Slot first = run.wait_by(injection.lane, injection.slot);
  first = first != kNone && injection.slot - first < kNearby ? first : injection.slot;
  Slot last = landing.slot + (finding.harm.empty() ? 12 : 0);
  for (const Beat& beat : beats) {
    if (beat.spot.slot != kNone &&
        (beat.sort != Beat::Sort::harm || leaks.empty() || leaks.front().did_harm)) {
      first = std::min(first, beat.spot.slot);
      last = std::max(last, beat.spot.slot);
    }
  }
  if (failure.slot != kNone && failure.slot - first < kNearby) {
    last = std::max(last, failure.slot);
  }
  focus = {static_cast<double>(first), static_cast<double>(last)};
}

void Scene::choose_lanes() {
  const Lanes& run = lanes(kInjected);
  std::set<LaneId> chosen;
  const auto choose = [&](LaneId lane) {
    while (lane != kNone && chosen.insert(lane).second && run.lanes[lane].sort == LaneSort::task) {
      lane = run.lanes[lane].parent;
    }
  };
  const auto choose_spot = [&](const Spot& spot) {
    choose(spot.lane);
    choose(spot.slot != kNone ? run.points[spot.slot].actor() : kNone);
  };
  choose(injection.lane);
  for (const Beat& beat : beats) {
    choose_spot(beat.spot);
  }
  for (const LeakPath& leak : leaks) {
    choose(leak.from.lane);
    choose(leak.to.lane);
  }
  for (const Step& step : account()->ownership) {
    choose_spot(spot_of(step.event));
  }
  // What else goes on nearest to the injection fills the room that is left.
  for (Slot distance = 0; distance < kWidestFocus && chosen.size() < kUsualLanes; ++distance) {
    for (const Slot slot : {injection.slot - distance, injection.slot + distance}) {
      if (slot < run.points.size() && slot + 4 >= focus.first && slot <= focus.last &&
          chosen.size() < kUsualLanes) {
        choose(run.points[slot].lane);
      }
    }
  }
  if (run.lanes.size() <= kUsualLanes + 1 && lanes(kBaseline).lanes.size() <= kUsualLanes + 1) {
    return;
  }
  involved[kInjected].assign(chosen.begin(), chosen.end());
  std::set<std::pair<LaneSort, std::uint64_t>> keys;
  for (const LaneId lane : chosen) {
    keys.emplace(run.lanes[lane].sort, run.lanes[lane].key);
  }
  const std::vector<Lane>& others = lanes(kBaseline).lanes;
  for (LaneId lane = 0; lane < others.size(); ++lane) {
    if (keys.contains({others[lane].sort, others[lane].key})) {
      involved[kBaseline].push_back(lane);
    }
  }
}

Slot Scene::boundary_at(Side side, Slot slot) const {
  const Slot own = side == kInjected && slot != kNone ? axis.in_baseline(slot) : slot;
  return own != kNone && (lanes(kBaseline).points[own].boundary || tried_at(own) != nullptr)
             ? own
             : kNone;
}

const Tried* Scene::tried_at(Slot in_baseline) const {
  return recording->tried_at(process(), lanes(kBaseline).points[in_baseline].event);
}

std::string Scene::boundary_id(Slot in_baseline) const {
  const Tried* tried = tried_at(in_baseline);
  const auto& inspection = tracks[kBaseline]->inspection;
  const Boundary* boundary =
      tried != nullptr ? tried->boundary
      : inspection     ? inspection->boundary_at(lanes(kBaseline).points[in_baseline].event)
                       : nullptr;
  return boundary != nullptr ? boundary->id : std::string();
}

}  // namespace halfdone::gui
