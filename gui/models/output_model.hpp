#pragma once

#include <QAbstractListModel>

#include "gui/models/wording.hpp"

namespace halfdone::gui {

// The lines that one run printed.
class OutputModel : public QAbstractListModel {
 public:
  using QAbstractListModel::QAbstractListModel;

  void reset(std::shared_ptr<const Track> track) {
    beginResetModel();
    track_ = std::move(track);
    endResetModel();
  }

  [[nodiscard]] const Track* track() const { return track_.get(); }
  [[nodiscard]] Slot slot_of(int row) const { return track_->lanes.output[row].slot; }
  // The first that was printed at or after this slot.
  [[nodiscard]] int row_from(Slot slot) const {
    const auto& lines = track_->lanes.output;
    return static_cast<int>(std::ranges::lower_bound(lines, slot, {}, &OutputLine::slot) -
                            lines.begin());
  }

  [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override {
    return track_ && !parent.isValid() ? static_cast<int>(track_->lanes.output.size()) : 0;
  }
  [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override {
    if (!index.isValid() || role != Qt::DisplayRole) {
      return {};
    }
    const OutputLine& line = track_->lanes.output[index.row()];
    return (line.is_error ? "err │ " : "out │ ") + shown(line.text).replace("\\x09", "    ");
  }

 private:
  std::shared_ptr<const Track> track_;
};

}  // namespace halfdone::gui
