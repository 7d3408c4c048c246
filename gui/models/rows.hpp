#pragma once

#include <set>

#include "gui/models/scene.hpp"

namespace halfdone::gui {

// The lanes of one run from top to bottom: the tree of tasks, and then the resources.
class Rows {
 public:
  struct Row {
    LaneId lane;
    int depth = 0;
    bool has_children = false;
    bool is_collapsed = false;
  };

  // By the lane's key, so that both runs fold alike.
  using Collapsed = std::set<std::uint64_t>;

  Rows() = default;
  // `only` is sorted and has each task's ancestors; if it is null, all are shown.
  Rows(const Lanes& run, const std::vector<LaneId>* only, const Collapsed& collapsed);

  // A collapsed task's row stands for its descendants. -1 if it has none.
  [[nodiscard]] int row_of(LaneId lane) const {
    return lane < row_of_lane_.size() ? row_of_lane_[lane] : -1;
  }
  [[nodiscard]] int count() const { return static_cast<int>(rows.size()); }

  std::vector<Row> rows;
  std::size_t left_out = 0;

 private:
  std::vector<int> row_of_lane_;
};

}  // namespace halfdone::gui
