#pragma once

#include "gui/models/axis.hpp"
#include "gui/models/track.hpp"

namespace halfdone::gui {

// A place in the injected run. The lane need not be that of the slot's point.
struct Spot {
  LaneId lane = kNone;
  Slot slot = kNone;
};

struct LeakPath {
  Spot from;
  Spot to;
  bool did_harm = false;  // or else it only runs to the end

  // Its harm lies in coming after `to`, an acknowledgment.
  [[nodiscard]] bool breaks_promise() const { return from.slot != kNone && to.slot < from.slot; }
};

// One of the numbered steps of a finding's story.
struct Beat {
  enum class Sort : std::uint8_t { leak, cancellation, harm };
  Sort sort;
  Spot spot;
};

struct Range {
  double first = 0;
  double last = 0;
};

// What one choice shows: its runs side by side, and where its story happens in them.
class Scene {
 public:
  using Tracks = std::array<std::shared_ptr<const Track>, 2>;

  // Only the neighbourhood of the injection, in runs that would take long to load whole.
  static std::shared_ptr<const Scene> load_near(const std::shared_ptr<const Recording>& recording,
                                                std::size_t choice,
                                                std::shared_ptr<const Track> baseline,
                                                const Stop& stop);
  static std::shared_ptr<const Scene> load_whole(const Scene& near, const Stop& stop);

  Scene(std::shared_ptr<const Recording> from, std::size_t index, Tracks loaded);

  [[nodiscard]] const Finding* account() const { return recording->choices[choice].account; }
  [[nodiscard]] ProcessId process() const { return recording->choices[choice].process; }
  [[nodiscard]] bool has(Side side) const { return tracks[side] != nullptr; }
  [[nodiscard]] Side main_side() const { return has(kInjected) ? kInjected : kBaseline; }
  [[nodiscard]] const Lanes& lanes(Side side) const { return tracks[side]->lanes; }
  [[nodiscard]] bool is_whole() const {
    return tracks[kBaseline]->is_whole && tracks[main_side()]->is_whole;
  }

  // Of an effect in the injected run; no slot if that part is not loaded.
  [[nodiscard]] Spot spot_of(const Effect& effect) const;
  [[nodiscard]] Spot spot_of(EventIndex event) const;
  // The baseline's boundary at this slot of either run, or kNone.
  [[nodiscard]] Slot boundary_at(Side side, Slot slot) const;
  [[nodiscard]] const Tried* tried_at(Slot in_baseline) const;
  // Empty where only running halfdone can tell.
  [[nodiscard]] std::string boundary_id(Slot in_baseline) const;

  std::shared_ptr<const Recording> recording;
  std::size_t choice;
  Tracks tracks;
  Axis axis;
  Spot injection;
  Spot landing;                                 // where the task felt it
  std::vector<LeakPath> leaks;                  // one for each of the account's
  std::vector<Beat> beats;                      // in order
  Range focus;                                  // slots of the main side
  std::array<std::vector<LaneId>, 2> involved;  // sorted; none if they would be nearly all

 private:
  void trace_story();
  void choose_lanes();
};

}  // namespace halfdone::gui
