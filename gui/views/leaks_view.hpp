#pragma once

#include <QLabel>
#include <QSplitter>
#include <QTreeView>

#include "gui/models/leaks_model.hpp"
#include "gui/views/bytes_view.hpp"

namespace halfdone::gui {

// The ledger for the selection, beside the bytes of its connection.
class LeaksView : public QSplitter {
 public:
  LeaksView(Session& session, const std::function<void()>& show_or_run);

 private:
  void refresh(bool scene_is_new);
  void follow(const QModelIndex& index);

  Session& session_;
  LeaksModel* model_;
  QTreeView* tree_;
  QWidget* bytes_panel_;
  QLabel* bytes_title_;
  BytesView* bytes_;
  bool is_refreshing_ = false;
};

}  // namespace halfdone::gui
