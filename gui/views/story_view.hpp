#pragma once

#include "gui/models/session.hpp"
#include "gui/views/page.hpp"

namespace halfdone::gui {

// What happened, in plain words. Its numbered steps are those on the timeline.
class StoryView : public Page {
 public:
  StoryView(Session& session, std::function<void()> explore_all);

 private:
  void compose() override;
  void heading(const QString& text, double space_above = 10);
  void tell_account(const Scene& scene, const Finding& account);
  void tell_beat(const Scene& scene, int number, const Beat& beat);
  void tell_baseline(const Scene& scene);
  void tell_sweep(const Recording& recording);
  void write_place(std::string_view place, const std::function<void()>& follow);
  void write_lines(std::string_view text, double indent = 0);

  Session& session_;
  std::function<void()> explore_all_;
};

}  // namespace halfdone::gui
