#pragma once

#include <QSortFilterProxyModel>
#include <QTreeView>

#include "gui/models/session.hpp"
#include "gui/models/sweep_model.hpp"

namespace halfdone::gui {

class SweepView : public QWidget {
 public:
  SweepView(Session& session, const std::function<void()>& show_or_run);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  class Filter;

  void refresh();
  void follow(const QModelIndex& index);

  Session& session_;
  SweepModel* model_;
  Filter* filter_;
  QTreeView* tree_;
  bool is_stale_ = false;
  bool is_following_ = false;
};

}  // namespace halfdone::gui
