#include "gui/views/story_view.hpp"

#include <fmt/core.h>

#include "gui/models/wording.hpp"
#include "gui/views/symbols.hpp"
#include "gui/views/theme.hpp"
#include "replayer/analysis/kinds.hpp"
#include "replayer/analysis/text.hpp"
#include "replayer/report/printable.hpp"
#include "replayer/report/report.hpp"

namespace halfdone::gui {
namespace {

constexpr double kUnderBadge = 21;
constexpr std::ptrdiff_t kMostLeaks = 2;
constexpr double kTitleScale = 1.25;

}  // namespace

StoryView::StoryView(Session& session, std::function<void()> explore_all)
    : session_(session), explore_all_(std::move(explore_all)) {
  setAccessibleName("Story");
  connect(&session, &Session::scene_changed, this, [this] { recompose(); });
}

void StoryView::compose() {
  if (const Scene* scene = session_.scene()) {
    if (scene->recording->reader.cut_short()) {
      paragraph(0);
      write("This recording was cut short. It is shown up to its last whole chunk.",
            {.colour = theme().cancel, .bold = true});
    }
    scene->account() != nullptr ? tell_account(*scene, *scene->account()) : tell_baseline(*scene);
    tell_sweep(*scene->recording);
  }
}

void StoryView::heading(const QString& text, double space_above) {
  paragraph(space_above);
  write(text, {.bold = true});
}

void StoryView::write_lines(std::string_view text, double indent) {
  for (const QString& line : shown_briefly(text).split('\n', Qt::SkipEmptyParts)) {
    paragraph(2, indent);
    write(line.simplified());
  }
}

void StoryView::write_place(std::string_view place, const std::function<void()>& follow) {
  if (!place.empty()) {
    paragraph(0, kUnderBadge);
    write("at " + shown_briefly(place), {.colour = theme().faint, .follow = follow});
  }
}

void StoryView::tell_account(const Scene& scene, const Finding& account) {
  paragraph(8);
  write(shown(gist_of(account)), {.bold = true, .scale = kTitleScale});
  paragraph(3);
  write(shown(name_of(account.grade)), {.colour = theme().of(account.grade), .bold = true});
  const Verdict* verdict = scene.recording->verdict(account.injection.id);
  if (account.kind.empty()) {
    write(shown(verdict != nullptr && !verdict->reason.empty() ? ", since " + verdict->reason
                                                               : ": it settled with no leak"));
  } else {
    const bool is_finding = scene.recording->choices[scene.choice].number != 0;
    write(
        shown(is_finding
                  ? fmt::format(" {}, shown by {} of {}", account.kind, account.shownBy.size(),
                                count_of(scene.recording->exploration.verdicts.size(), "injection"))
                  : " " + account.kind),
        {.colour = theme().faint});
  }
  for (int number = 1; const Beat& beat : scene.beats) {
    tell_beat(scene, number++, beat);
  }
  if (!account.kind.empty()) {
    heading("To fix");
    write_lines(kind::describe(account.kind).remedy);
  }
}

void StoryView::tell_beat(const Scene& scene, int number, const Beat& beat) {
  const Finding& account = *scene.account();
  QImage badge(QSize(16, 16) * devicePixelRatio(), QImage::Format_ARGB32_Premultiplied);
  badge.setDevicePixelRatio(devicePixelRatio());
  badge.fill(Qt::transparent);
  if (QPainter painter(&badge); painter.isActive()) {
    draw_badge(painter, {8, 8}, number,
               beat.sort == Beat::Sort::cancellation ? theme().cancel : theme().leak);
  }
  paragraph(9);
  picture(badge);
  write(" ");
  const auto go_there = [this, slot = beat.spot.slot] { session_.select(kInjected, slot); };
  if (beat.sort == Beat::Sort::leak) {
    write(account.kind == kind::kPublishAfterAck ? "Published" : "Half done",
          {.bold = true, .follow = [this] { session_.select_leak(0); }});
    for (int leak = 0; leak < std::min(std::ssize(account.leaks), kMostLeaks); ++leak) {
      const Effect& effect = account.leaks[leak];
      paragraph(2, kUnderBadge);
      write(shown_briefly(effect.summary).replace('\n', "; "));
      write_place(effect.site, [this, leak] { session_.select_leak(leak); });
    }
    if (std::ssize(account.leaks) > kMostLeaks) {
      write_lines(fmt::format("and {} more, under Leaks", account.leaks.size() - kMostLeaks),
                  kUnderBadge);
    }
  } else if (beat.sort == Beat::Sort::harm) {
    write(account.kind == kind::kPublishAfterAck ? "Acknowledged" : "Then",
          {.bold = true, .follow = go_there});
    for (const Step& use : account.ownership | std::views::drop(2)) {
      write_lines(fmt::format("{} at {}", use.what, use.site), kUnderBadge);
    }
    for (const std::string& line : account.harm) {
      write_lines(line, kUnderBadge);
    }
  } else {
    QString label = shown(landing_label(account)).chopped(3);
    write(label.replace(0, 1, label.front().toUpper()), {.bold = true, .follow = go_there});
    write_lines(account.circumstance, kUnderBadge);
    const std::vector<Frame> frames = telling_frames(account, scene.recording->directory());
    const auto own = std::ranges::min_element(frames, {}, &Frame::origin);
    if (own != frames.end()) {
      paragraph(2, kUnderBadge);
      write(shown(source_line(scene.recording->sources, *own)), {.code = true});
      write_place(describe_place(*own, scene.recording->directory()), go_there);
    }
  }
}

void StoryView::tell_baseline(const Scene& scene) {
  const Recording& recording = *scene.recording;
  const Exploration& exploration = recording.exploration;
  const Track& track = *scene.tracks[kBaseline];
  paragraph(8);
  write(!recording.is_explored          ? (track.run().injection ? "One run with an injection."
                                                                 : "Nothing has been injected yet.")
        : !exploration.findings.empty() ? "The run with no injection."
        : exploration.partial           ? "No finding at the boundaries that were tried."
        : is_full_answer(exploration)   ? "No finding."
                                        : "No finding, but no full answer.",
        {.bold = true, .scale = kTitleScale});
  paragraph(6);
  write(shown(shell_words(track.run().command.arguments)), {.code = true});
  write_lines(fmt::format(
      "It {}{}. This process made {} and {}.", describe_ending(track.run().ending),
      track.run().duration > 0 ? " after " + describe_duration(track.run().duration) : "",
      count_of(track.names.process().tasks, "task"), count_of(track.event_count, "event")));
  for (const Notice& notice : recording.baseline.notices()) {
    write_lines(notice.text);
  }
  if (!track.lanes.harms.empty() && !track.names.process().ending.is_success()) {
    paragraph(6);
    write(shown(sentence_of(scene, kBaseline, track.lanes.harms.back())),
          {.colour = theme().leak, .follow = [this, slot = track.lanes.harms.back()] {
             session_.select(kBaseline, slot);
           }});
  }
  if (!recording.has_passed()) {
    paragraph(10);
    write("Only a run that passes can have cancellations injected.");
  } else if (track.names.process().tasks > 0) {
    paragraph(10);
    write("Select a boundary and press C to cancel there, or ");
    write("explore all of them", {.follow = explore_all_});
    write(".");
  }
}

void StoryView::tell_sweep(const Recording& recording) {
  const Exploration& exploration = recording.exploration;
  if (exploration.findings.size() > (session_.scene()->account() != nullptr ? 1 : 0)) {
    heading("Findings");
    for (std::size_t index = 0; index < exploration.findings.size(); ++index) {
      paragraph(2);
      write(shown(title_of(recording, recording.choices[index])),
            {.follow = [this, index] { session_.choose(index); }});
      write(shown(fmt::format(" {}", name_of(exploration.findings[index].grade))),
            {.colour = theme().faint});
    }
  }
  for (const Requirement& requirement : exploration.requirements) {
    heading(requirement.grade == Grade::clean       ? "Requirement kept"
            : requirement.grade == Grade::confirmed ? "Requirement broken"
                                                    : "Requirement not checked");
    write_lines(
        fmt::format("{}\n{}\n{}", requirement.text, requirement.schedules, requirement.limit));
  }
  if (recording.is_explored) {
    heading("What was tried");
    write_lines(describe_sweep(exploration));
  }
}

}  // namespace halfdone::gui
