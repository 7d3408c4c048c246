#pragma once

#include <QObject>

#include "gui/models/scene.hpp"

namespace halfdone::gui {

struct Selection {
  Side side = kBaseline;
  EventIndex event = kNoEvent;
  Slot slot = kNone;      // none until that part of the run is loaded
  int leak = -1;          // among the account's
  std::string injection;  // one of a boundary's

  bool operator==(const Selection&) const = default;
};

// The one state that every view shows: the open recording, the chosen run, the selection, and the
// part of the axis in view. Files are read on other threads.
class Session : public QObject {
  Q_OBJECT

 public:
  ~Session() override;

  // What is open stays so if the file is bad. `then` runs once the new one is; by default it shows
  // the first choice.
  // One that `adds` to the open recording keeps the way back.
  void open(const std::filesystem::path& file, const std::function<void()>& then = {},
            bool adds = false);
  void choose(std::size_t choice, const std::optional<Selection>& selection = {});

  [[nodiscard]] const std::shared_ptr<const Recording>& recording() const { return recording_; }
  [[nodiscard]] const Scene* scene() const { return scene_.get(); }
  [[nodiscard]] const std::shared_ptr<const Scene>& shared_scene() const { return scene_; }
  [[nodiscard]] bool is_opening() const { return is_opening_; }
  [[nodiscard]] bool is_loading() const { return is_opening_ || is_loading_; }

  [[nodiscard]] const Selection& selection() const { return selection_; }
  // Each brings its place into view, and is a step that `go_back` undoes.
  void select(Side side, Slot slot);
  void select_leak(int leak);
  void select_boundary(const Boundary& boundary, const std::string& injection = {});
  // In the baseline, or kNone.
  [[nodiscard]] Slot selected_boundary() const;
  void step_boundary(int direction);
  void step_finding(int direction);

  [[nodiscard]] const Range& view() const { return view_; }
  [[nodiscard]] Range extent() const;
  [[nodiscard]] double position(Side side, double slot) const {
    return scene_->axis.position(side, slot, by_time_);
  }
  [[nodiscard]] double slot_at(Side side, double position) const {
    return scene_->axis.slot_at(side, position, by_time_);
  }
  void set_view(Range view);
  // `about` is a fraction of the view's width.
  void zoom(double factor, double about);
  void pan(double widths);
  void fit_all();
  void fit_story();

  [[nodiscard]] bool is_by_time() const { return by_time_; }
  void set_by_time(bool by_time);

  [[nodiscard]] bool can_go(int direction) const {
    return !(direction < 0 ? past_ : future_).empty();
  }
  void go(int direction);

 Q_SIGNALS:
  void recording_changed();
  // `same_story` is true when the whole runs have only taken the place of their parts.
  void scene_changed(bool same_story);
  void selection_changed();
  void view_changed();
  void loading_changed();
  void failed(const QString& why);

 private:
  // A view in terms that outlast a change of axis, or of the part that is loaded.
  struct Outlook {
    EventIndex event = 0;
    Range slots;  // from that event's
  };
  struct Visit {
    std::size_t choice;
    Selection selection;
    std::optional<Outlook> outlook;
  };

  void visit(const Visit& wanted);
  void show(const std::shared_ptr<const Scene>& scene, const Visit& wanted);
  void complete(const std::shared_ptr<const Scene>& scene);
  void fail(const QString& why);
  void remember();
  void carry_visits_over(const Recording& to);
  void set_selection(Selection selection, bool reveal);
  [[nodiscard]] Selection opening_selection() const;
  [[nodiscard]] std::optional<Outlook> outlook() const;
  void restore(const std::optional<Outlook>& outlook);

  std::shared_ptr<const Recording> recording_;
  std::shared_ptr<const Scene> scene_;
  Selection selection_;
  Range view_{0, 1};
  bool by_time_ = false;
  bool is_opening_ = false;
  bool is_loading_ = false;
  bool is_view_untouched_ = true;
  Stop opening_;
  Stop loading_;
  std::vector<Visit> past_;
  std::vector<Visit> future_;
};

}  // namespace halfdone::gui
