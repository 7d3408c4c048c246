#pragma once

#include "gui/views/page.hpp"
#include "gui/views/workspace.hpp"

namespace halfdone::gui {

// What the window shows while no recording is open.
class WelcomeView : public Page {
 public:
  explicit WelcomeView(Workspace& workspace);

 protected:
  void showEvent(QShowEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;

 private:
  void compose() override;

  Workspace& workspace_;
};

}  // namespace halfdone::gui
