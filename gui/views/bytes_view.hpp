#pragma once

#include "gui/models/session.hpp"
#include "gui/views/page.hpp"

namespace halfdone::gui {

// What moved on one connection or file near the selection, by task, with the leaked part marked.
class BytesView : public Page {
 public:
  explicit BytesView(Session& session);

  // The name of what it shows, or nothing if no connection is near the selection.
  QString follow_selection();
  void show_as_hex(bool hex);

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  void compose() override;
  void scroll_to_centre();
  void write_transfer(Slot slot);
  [[nodiscard]] const char* fault_of(const Point& point) const;

  Session& session_;
  bool hex_ = false;
  Side side_ = kBaseline;
  Slot centre_ = kNone;
  int centre_position_ = 0;
};

}  // namespace halfdone::gui
