#pragma once

#include <array>

#include "replayer/analysis/lanes.hpp"

namespace halfdone::gui {

enum Side : std::uint8_t { kBaseline, kInjected };

// A rising function, straight between its knots and of slope 1 beyond them.
class Scale {
 public:
  struct Knot {
    double from;
    double to;
  };

  // Leaves out one that would not rise.
  void add(double from, double to);
  [[nodiscard]] double forward(double from) const { return along(from, &Knot::from, &Knot::to); }
  [[nodiscard]] double back(double to) const { return along(to, &Knot::to, &Knot::from); }

 private:
  [[nodiscard]] double along(double value, double Knot::* in, double Knot::* out) const;

  std::vector<Knot> knots_;
};

// A stretch in which the program was idle, drawn narrower than it was.
struct Fold {
  double first;  // slots
  double last;
  Nanoseconds length;
};

// Where each slot of two runs stands. Up to the injection, the same events stand at the same place.
// A unit is one slot, or on the time axis the mean time that one takes.
class Axis {
 public:
  // The pin is a slot of the injected run and the baseline's that is the same. `injected` may be
  // null.
  Axis(const Lanes& baseline, const Lanes* injected, std::pair<Slot, Slot> pin);

  [[nodiscard]] double position(Side side, double slot, bool by_time) const;
  [[nodiscard]] double slot_at(Side side, double position, bool by_time) const;
  [[nodiscard]] const std::vector<Fold>& folds(Side side) const { return folds_[side]; }

  // The baseline's slot that is the same as this one, or kNone.
  [[nodiscard]] Slot in_baseline(Slot injected) const;

 private:
  void align(std::pair<Slot, Slot> pin);
  void measure(Side side, double mean);

  std::array<const Lanes*, 2> runs_;
  Scale alignment_;  // from the injected run's slots to the baseline's
  double injection_ = 0;
  double shift_ = 0;  // of the injected run's times, after its injection
  std::array<Scale, 2> times_;
  std::array<std::vector<Fold>, 2> folds_;
};

// The latest time that the program had read, from the first that it read.
Nanoseconds time_at(const Lanes& run, Slot slot);

}  // namespace halfdone::gui
