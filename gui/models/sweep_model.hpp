#pragma once

#include <QAbstractItemModel>

#include "gui/models/recording.hpp"

namespace halfdone::gui {

// Roles that the window's models share.
enum ItemRole : int {         // NOLINT(performance-enum-size)
  kGradeRole = Qt::UserRole,  // a Grade, to draw its symbol
  kSortRole,
};

// Each injection, under the line of source that its boundary is at.
class SweepModel : public QAbstractItemModel {
 public:
  enum Column : std::uint8_t { kWhere, kVerdict, kWhy, kId, kBoundary, kTask, kColumns };

  struct Item {
    const Verdict* verdict;
    const Boundary* boundary;  // null if the baseline did not get there
  };

  using QAbstractItemModel::QAbstractItemModel;

  void reset(std::shared_ptr<const Recording> recording);
  // For a site, the worst of its injections.
  [[nodiscard]] const Item& item(const QModelIndex& index) const;
  [[nodiscard]] QModelIndex index_of(const Verdict* verdict) const;

  [[nodiscard]] QModelIndex index(int row, int column,
                                  const QModelIndex& parent = {}) const override;
  [[nodiscard]] QModelIndex parent(const QModelIndex& child) const override;
  [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
  [[nodiscard]] int columnCount(const QModelIndex& /*parent*/ = {}) const override {
    return kColumns;
  }
  [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
  [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation,
                                    int role) const override;

 private:
  struct Site {
    std::string place;
    std::string code;
    std::vector<Item> items;
    std::size_t worst = 0;
  };

  [[nodiscard]] static std::string site_text(const Site& site, int column);
  [[nodiscard]] std::string item_text(const Item& item, int column) const;

  std::shared_ptr<const Recording> recording_;
  std::vector<Site> sites_;
  std::vector<std::pair<int, int>> places_;  // of each verdict: its site and row
};

}  // namespace halfdone::gui
