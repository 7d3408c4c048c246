#include "gui/models/rows.hpp"

namespace halfdone::gui {

Rows::Rows(const Lanes& run, const std::vector<LaneId>* only, const Collapsed& collapsed)
    : left_out(only != nullptr ? run.lanes.size() - only->size() : 0),
      row_of_lane_(run.lanes.size(), -1) {
  const auto is_shown = [&](LaneId lane) {
    return only == nullptr || std::ranges::binary_search(*only, lane);
  };
  struct Pending {
    LaneId lane;
    int depth;
    int hidden_in;
  };
  std::vector<Pending> open;
  for (LaneId lane = run.lanes.size(); lane-- > 0;) {
    if (is_shown(lane) &&
        (run.lanes[lane].sort != LaneSort::task || run.lanes[lane].parent == kNone)) {
      open.push_back({lane, 0, -1});
    }
  }
  std::ranges::stable_sort(open, std::greater(),
                           [&](const Pending& one) { return run.lanes[one.lane].sort; });
  while (!open.empty()) {
    auto [id, depth, hidden_in] = open.back();
    open.pop_back();
    const Lane& lane = run.lanes[id];
    row_of_lane_[id] = hidden_in >= 0 ? hidden_in : count();
    if (hidden_in < 0) {
      const bool has_children = std::ranges::any_of(lane.children, is_shown);
      rows.push_back({id, depth, has_children, has_children && collapsed.contains(lane.key)});
      hidden_in = rows.back().is_collapsed ? count() - 1 : -1;
    }
    for (const LaneId child : lane.children | std::views::reverse | std::views::filter(is_shown)) {
      open.push_back({child, depth + 1, hidden_in});
    }
  }
}

}  // namespace halfdone::gui
