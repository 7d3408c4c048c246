#pragma once

#include <QSplitter>
#include <QStandardItemModel>
#include <QTreeView>

#include "gui/views/code_view.hpp"

namespace halfdone::gui {

// The await stack of the selection, and the source of one of its frames.
class SourceView : public QSplitter {
 public:
  explicit SourceView(Session& session);

 private:
  void refresh();
  [[nodiscard]] std::vector<Frame> selected_frames() const;
  [[nodiscard]] std::size_t best_frame() const;

  Session& session_;
  QStandardItemModel* model_;
  QTreeView* stack_;
  CodeView* code_;
  std::vector<Frame> frames_;  // innermost first
};

}  // namespace halfdone::gui
