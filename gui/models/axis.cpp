#include "gui/models/axis.hpp"

#include <cmath>

namespace halfdone::gui {
namespace {

constexpr double kShortestIdle = 1e6;  // ns
constexpr double kIdleInMeans = 20;
constexpr double kFoldWidth = 2.5;
// After an injection the clock is virtual, and computing takes no time.
constexpr double kNarrowestSlot = 0.2;
constexpr Slot kFarthestMatch = 32;

bool is_same(const Lanes& one, Slot slot, const Lanes& other, Slot other_slot) {
  const Point& first = one.points[slot];
  const Point& second = other.points[other_slot];
  return first.mark == second.mark && one.lanes[first.lane].sort == other.lanes[second.lane].sort &&
         one.lanes[first.lane].key == other.lanes[second.lane].key;
}

// Calls visit(first slot, last slot, time) for each stretch between two readings.
template <typename Visit>
void for_each_stretch(const Lanes& run, Visit visit) {
  const Reading* previous = nullptr;
  for (const Reading& reading : run.readings) {
    const double slot = reading.before;
    if (previous != nullptr) {
      visit(previous->before - 0.25, slot - 0.75,
            static_cast<double>(reading.first - previous->last));
    }
    visit(slot - 0.75, slot - 0.25, static_cast<double>(reading.last - reading.first));
    previous = &reading;
  }
}

double mean_time_of_slot(const Lanes& run) {
  double time = 1;
  double count = 1;
  for_each_stretch(run, [&](double first, double last, double length) {
    if (length < kShortestIdle * std::max(1.0, last - first)) {
      time += length;
      count += last - first;
    }
  });
  return std::max(1.0, time / count);
}

}  // namespace

void Scale::add(double from, double to) {
  if (knots_.empty() || (from > knots_.back().from && to > knots_.back().to)) {
    knots_.push_back({from, to});
  }
}

double Scale::along(double value, double Knot::* in, double Knot::* out) const {
  if (knots_.empty()) {
    return value;
  }
  const auto after = std::ranges::upper_bound(knots_, value, {}, in);
  const Knot& before = after == knots_.begin() ? *after : *std::prev(after);
  const bool inside = after != knots_.begin() && after != knots_.end();
  return before.*out + ((value - before.*in) *
                        (inside ? ((*after).*out - before.*out) / ((*after).*in - before.*in) : 1));
}

Axis::Axis(const Lanes& baseline, const Lanes* injected, std::pair<Slot, Slot> pin)
    : runs_{&baseline, injected} {
  const double mean = mean_time_of_slot(baseline);
  measure(kBaseline, mean);
  if (injected != nullptr) {
    injection_ = injected->injections.empty() ? static_cast<double>(injected->points.size())
                                              : injected->injections.front() - 0.8;
    align(pin);
    measure(kInjected, mean);
    shift_ = times_[kBaseline].forward(alignment_.forward(injection_)) -
             times_[kInjected].forward(injection_);
  }
}

// A live run follows its baseline closely, so a short look ahead finds the way back after a
// difference.
void Axis::align(std::pair<Slot, Slot> pin) {
  const Lanes& baseline = *runs_[kBaseline];
  const Lanes& injected = *runs_[kInjected];
  auto [own, theirs] = pin;
  alignment_.add(own, theirs);
  while (own < injection_ && theirs < baseline.points.size()) {
    std::optional<std::pair<Slot, Slot>> match;
    for (Slot distance = 0; !match && distance < kFarthestMatch; ++distance) {
      if (theirs + distance < baseline.points.size() &&
          is_same(injected, own, baseline, theirs + distance)) {
        match = {own, theirs + distance};
      } else if (own + distance < injection_ &&
                 is_same(injected, own + distance, baseline, theirs)) {
        match = {own + distance, theirs};
      }
    }
    if (match && *match != std::pair(own, theirs)) {
      alignment_.add(own - 1.0, theirs - 1.0);
      std::tie(own, theirs) = *match;
      alignment_.add(own, theirs);
    }
    ++own;
    ++theirs;
  }
  // A deadline is injected at the start of a turn, and the rest of that turn is still the same.
  if (own == std::ceil(injection_) && own + 1 < injected.points.size() &&
      theirs < baseline.points.size() && is_same(injected, own + 1, baseline, theirs)) {
    alignment_.add(own - 1.0, theirs - 1.0);
    alignment_.add(own + 1, theirs);
  }
}

void Axis::measure(Side side, double mean) {
  double position = 0;
  for_each_stretch(*runs_[side], [&](double first, double last, double length) {
    times_[side].add(first, position);
    const double slots = last - first;
    const bool idle = length > std::max(kShortestIdle, kIdleInMeans * mean) * std::max(1.0, slots);
    if (idle) {
      folds_[side].push_back({first, last, static_cast<Nanoseconds>(std::min(length, 9e18))});
    }
    position += idle ? kFoldWidth + slots : std::max(length / mean, kNarrowestSlot * slots);
    times_[side].add(last, position);
  });
}

double Axis::position(Side side, double slot, bool by_time) const {
  if (by_time && side == kInjected && slot > injection_) {
    return times_[kInjected].forward(slot) + shift_;
  }
  const double order = side == kInjected ? alignment_.forward(slot) : slot;
  return by_time ? times_[kBaseline].forward(order) : order;
}

double Axis::slot_at(Side side, double position, bool by_time) const {
  if (by_time && side == kInjected && position > this->position(side, injection_, true)) {
    return times_[kInjected].back(position - shift_);
  }
  const double order = by_time ? times_[kBaseline].back(position) : position;
  return side == kInjected ? alignment_.back(order) : order;
}

Slot Axis::in_baseline(Slot injected) const {
  const double slot = std::round(alignment_.forward(injected));
  return injected < injection_ && slot >= 0 &&
                 slot < static_cast<double>(runs_[kBaseline]->points.size()) &&
                 is_same(*runs_[kInjected], injected, *runs_[kBaseline], static_cast<Slot>(slot))
             ? static_cast<Slot>(slot)
             : kNone;
}

Nanoseconds time_at(const Lanes& run, Slot slot) {
  const auto after = std::ranges::upper_bound(run.readings, slot, {}, &Reading::before);
  return after == run.readings.begin() ? 0 : std::prev(after)->last - run.readings.front().first;
}

}  // namespace halfdone::gui
