#include "gui/models/session.hpp"

#include <cmath>

#include "gui/models/background.hpp"

namespace halfdone::gui {
namespace {

constexpr double kNarrowestView = 4;
constexpr double kMargin = 0.03;
constexpr std::size_t kMostVisits = 500;

}  // namespace

Session::~Session() {
  renew(opening_);
  renew(loading_);
}

void Session::open(const std::filesystem::path& file, const std::function<void()>& then,
                   bool adds) {
  is_opening_ = true;
  Q_EMIT loading_changed();
  in_background(
      this, renew(opening_), [file] { return std::make_shared<const Recording>(file); },
      [this, then, adds](const std::shared_ptr<const Recording>& opened) {
        is_opening_ = false;
        remember();
        // Gathering calls from a replay numbers the events anew.
        if (adds && opened->baseline.run.survey == recording_->baseline.run.survey) {
          carry_visits_over(*opened);
        } else {
          past_.clear();
        }
        recording_ = opened;
        scene_.reset();
        selection_ = {};
        future_.clear();
        then ? then() : choose(0);
        Q_EMIT recording_changed();
        Q_EMIT scene_changed(false);
      },
      [this](const QString& why) {
        is_opening_ = false;
        Q_EMIT loading_changed();
        Q_EMIT failed(why);
      });
}

void Session::choose(std::size_t choice, const std::optional<Selection>& selection) {
  remember();
  visit({choice, selection.value_or(Selection{})});
}

void Session::visit(const Visit& wanted) {
  if (scene_ && scene_->choice == wanted.choice && (scene_->is_whole() || !is_loading_)) {
    renew(loading_);
    show(scene_, wanted);
    return;
  }
  const bool same_baseline = scene_ &&
                             scene_->process() == recording_->choices.at(wanted.choice).process &&
                             scene_->tracks[kBaseline]->is_whole;
  is_loading_ = true;
  Q_EMIT loading_changed();
  const Stop stop = renew(loading_);
  in_background(
      this, stop,
      [stop, recording = recording_, choice = wanted.choice,
       baseline = same_baseline ? scene_->tracks[kBaseline] : nullptr] {
        return Scene::load_near(recording, choice, baseline, stop);
      },
      [this, wanted](const std::shared_ptr<const Scene>& scene) { show(scene, wanted); },
      [this](const QString& why) { fail(why); });
}

void Session::show(const std::shared_ptr<const Scene>& scene, const Visit& wanted) {
  const bool is_new = scene_ != scene;
  scene_ = scene;
  selection_ = {};
  restore(wanted.outlook);
  if (is_new) {
    Q_EMIT scene_changed(false);
  }
  const bool has_selection = wanted.selection.event != kNoEvent;
  set_selection(has_selection ? wanted.selection : opening_selection(),
                has_selection && !wanted.outlook);
  is_loading_ = !scene_->is_whole();
  Q_EMIT loading_changed();
  if (is_loading_) {
    in_background(
        this, loading_, [near = scene_, stop = loading_] { return Scene::load_whole(*near, stop); },
        [this](const std::shared_ptr<const Scene>& whole) { complete(whole); },
        [this](const QString& why) { fail(why); });
  }
}

void Session::complete(const std::shared_ptr<const Scene>& scene) {
  const std::optional<Outlook> seen = is_view_untouched_ ? std::nullopt : outlook();
  Selection selected = std::exchange(selection_, {});
  scene_ = scene;
  restore(seen);
  Q_EMIT scene_changed(true);
  const bool was_out_of_reach = std::exchange(selected.slot, kNone) == kNone;
  set_selection(selected.event != kNoEvent ? selected : opening_selection(),
                selected.event != kNoEvent && was_out_of_reach);
  is_loading_ = false;
  Q_EMIT loading_changed();
}

void Session::fail(const QString& why) {
  is_loading_ = false;
  Q_EMIT loading_changed();
  Q_EMIT failed(why);
}

Selection Session::opening_selection() const {
  const Side side = scene_->main_side();
  const Lanes& run = scene_->lanes(side);
  const bool passed = scene_->tracks[side]->names.process().ending.is_success();
  const Slot slot = scene_->landing.slot != kNone   ? scene_->landing.slot
                    : !passed && !run.harms.empty() ? run.harms.back()
                                                    : kNone;
  return slot != kNone ? Selection{side, run.points[slot].event, slot} : Selection{};
}

void Session::set_selection(Selection selection, bool reveal) {
  const Track* track = scene_->tracks[selection.side].get();
  const bool is_loaded =
      selection.event != kNoEvent && track != nullptr && track->holds(selection.event);
  if (!is_loaded || selection.slot >= track->lanes.points.size() ||
      track->lanes.points[selection.slot].event != selection.event) {
    selection.slot = is_loaded ? track->lanes.slot_of(selection.event) : kNone;
  }
  selection_ = std::move(selection);
  if (reveal && selection_.slot != kNone) {
    const double at = position(selection_.side, selection_.slot);
    const double width = view_.last - view_.first;
    if (at < view_.first + (kMargin * width) || at > view_.last - (kMargin * width)) {
      set_view({at - (width / 2), at + (width / 2)});
    }
  }
  Q_EMIT selection_changed();
}

void Session::select(Side side, Slot slot) {
  if (slot != kNone) {
    remember();
    set_selection({side, scene_->lanes(side).points[slot].event, slot}, true);
  }
}

void Session::select_leak(int leak) {
  const Slot slot = leak < std::ssize(scene_->leaks) ? scene_->leaks[leak].from.slot : kNone;
  remember();
  set_selection({kInjected,
                 slot != kNone ? scene_->lanes(kInjected).points[slot].event
                               : scene_->account()->leaks.at(leak).event,
                 slot, leak},
                true);
}

void Session::select_boundary(const Boundary& boundary, const std::string& injection) {
  const Selection wanted{.side = kBaseline, .event = boundary.event, .injection = injection};
  if (scene_ && scene_->process() == boundary.process) {
    remember();
    set_selection(wanted, true);
    return;
  }
  const auto& choices = recording_->choices;
  choose(std::ranges::find(choices, boundary.process, &Choice::process) - choices.begin(), wanted);
}

Slot Session::selected_boundary() const {
  return scene_ ? scene_->boundary_at(selection_.side, selection_.slot) : kNone;
}

void Session::step_boundary(int direction) {
  const double from = selection_.slot != kNone ? position(selection_.side, selection_.slot)
                      : direction > 0          ? view_.first
                                               : view_.last;
  const std::vector<Point>& points = scene_->lanes(kBaseline).points;
  const auto start =
      std::clamp<std::int64_t>(std::llround(slot_at(kBaseline, from)), -1, std::ssize(points));
  for (std::int64_t slot = start + direction; slot >= 0 && slot < std::ssize(points);
       slot += direction) {
    if (scene_->boundary_at(kBaseline, slot) != kNone) {
      select(kBaseline, slot);
      return;
    }
  }
}

void Session::step_finding(int direction) {
  const auto count = std::ssize(recording_->exploration.findings);
  const auto current = static_cast<std::int64_t>(scene_->choice);
  if (count > 0) {
    choose(current < count ? (current + direction + count) % count : direction > 0 ? 0 : count - 1);
  }
}

Range Session::extent() const {
  Range all{position(kBaseline, -1), position(kBaseline, kNarrowestView)};
  for (const Side side : {kBaseline, scene_->main_side()}) {
    all = {
        std::min(all.first, position(side, -1)),
        std::max(all.last, position(side, static_cast<double>(scene_->lanes(side).points.size())))};
  }
  return all;
}

void Session::set_view(Range view) {
  const Range all = extent();
  const double width = std::clamp(view.last - view.first, kNarrowestView,
                                  std::max(64.0, 1.5 * (all.last - all.first)));
  const double middle = std::clamp((view.first + view.last) / 2, all.first, all.last);
  view_ = {middle - (width / 2), middle + (width / 2)};
  is_view_untouched_ = false;
  Q_EMIT view_changed();
}

void Session::zoom(double factor, double about) {
  const Range all = extent();
  const double width = view_.last - view_.first;
  const double wanted =
      std::clamp(width / factor, kNarrowestView, std::max(width, 1.2 * (all.last - all.first)));
  const double first = view_.first + (about * (width - wanted));
  set_view({first, first + wanted});
}

void Session::pan(double widths) {
  const double distance = widths * (view_.last - view_.first);
  set_view({view_.first + distance, view_.last + distance});
}

void Session::fit_all() {
  remember();
  const Range all = extent();
  const double margin = kMargin * (all.last - all.first);
  set_view({all.first - margin, all.last + margin});
}

void Session::fit_story() {
  remember();
  restore({});
}

void Session::set_by_time(bool by_time) {
  const std::optional<Outlook> seen = scene_ && !is_view_untouched_ ? outlook() : std::nullopt;
  by_time_ = by_time;
  if (scene_) {
    restore(seen);
  }
}

std::optional<Session::Outlook> Session::outlook() const {
  const Side side = scene_->main_side();
  const std::vector<Point>& points = scene_->lanes(side).points;
  if (points.empty()) {
    return std::nullopt;
  }
  const Range slots{slot_at(side, view_.first), slot_at(side, view_.last)};
  const auto near = static_cast<Slot>(std::clamp<double>((slots.first + slots.last) / 2, 0,
                                                         static_cast<double>(points.size() - 1)));
  const double base = scene_->lanes(side).slot_of(points[near].event);
  return Outlook{points[near].event, {slots.first - base, slots.last - base}};
}

void Session::restore(const std::optional<Outlook>& outlook) {
  const Side side = scene_->main_side();
  const bool is_loaded = outlook && scene_->tracks[side]->holds(outlook->event);
  const double base = is_loaded ? scene_->lanes(side).slot_of(outlook->event) : 0;
  const Range slots = is_loaded ? outlook->slots : scene_->focus;
  set_view({position(side, base + slots.first), position(side, base + slots.last)});
  is_view_untouched_ = !is_loaded;
}

void Session::remember() {
  if (scene_) {
    past_.push_back({scene_->choice, selection_, outlook()});
    past_.erase(past_.begin(),
                past_.end() - std::min<std::ptrdiff_t>(std::ssize(past_), kMostVisits));
    future_.clear();
  }
}

void Session::carry_visits_over(const Recording& to) {
  for (Visit& each : past_) {
    const Choice& choice = recording_->choices[each.choice];
    each.choice = to.choice_of(choice.injected(), choice.process);
  }
}

void Session::go(int direction) {
  std::vector<Visit>& from = direction < 0 ? past_ : future_;
  if (scene_ && !from.empty()) {
    (direction < 0 ? future_ : past_).push_back({scene_->choice, selection_, outlook()});
    const Visit wanted = std::move(from.back());
    from.pop_back();
    visit(wanted);
  }
}

}  // namespace halfdone::gui
