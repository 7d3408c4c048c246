#pragma once

#include <QListView>

#include "gui/models/output_model.hpp"
#include "gui/models/session.hpp"

namespace halfdone::gui {

// What the selected run printed. A line selects its place on the timeline, and a place the next
// line.
class OutputView : public QListView {
 public:
  explicit OutputView(Session& session);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  void refresh();

  Session& session_;
  OutputModel* model_;
  Side side_ = kBaseline;
  bool is_following_ = false;
};

}  // namespace halfdone::gui
