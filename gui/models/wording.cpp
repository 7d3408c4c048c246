#include "gui/models/wording.hpp"

#include <fmt/core.h>

#include <QRegularExpression>

#include "replayer/analysis/text.hpp"
#include "replayer/report/printable.hpp"
#include "replayer/report/report.hpp"

namespace halfdone::gui {
namespace {

constexpr EventIndex kFarthestSite = 256;

std::string with_item(std::string_view verb, const Event& event) {
  return event.data.empty() ? std::string(verb) : fmt::format("{} {}", verb, event.data);
}

std::string describe_inject(const Event& event) {
  if (event.call == static_cast<std::uint16_t>(Cause::hold)) {
    return (event.detail & kReleases) != 0 ? "released" : "parked";
  }
  return event.call == static_cast<std::uint16_t>(Cause::deadline) ? "clock jumps"
         : (event.detail & kLandsAgain) != 0                       ? "cancel injected again"
                                                                   : "cancel injected";
}

std::string describe_action(const Scene& scene, Side side, Slot slot) {
  const Track& track = *scene.tracks[side];
  const Point& point = track.lanes.points[slot];
  const std::string own = title_of(track.lanes.lanes[point.lane]);
  const std::string actor =
      point.actor() != kNone ? title_of(track.lanes.lanes[point.actor()]) : "the program";
  switch (point.mark) {
    case Mark::start:
      return own + " is started";
    case Mark::resume:
      return point.ref == kNone
                 ? own + " runs"
                 : fmt::format("{} runs, after: {}, {}", own,
                               title_of(track.lanes.lanes[track.lanes.points[point.ref].lane]),
                               label_of(track, point.ref));
    case Mark::suspend:
      return point.ref == 0 ? own + " waits"
                            : fmt::format("{} waits at {}: {}", own, track.names.place(point.ref),
                                          describe_wait(track, *scene.recording, point.ref));
    case Mark::cancel:
      return fmt::format("{} is cancelled by {}", own,
                         std::array<std::string, 5>{actor, "a timeout", "a callback",
                                                    "the loop, as it shuts down", "halfdone"}
                             .at(track.event_at(slot).detail));
    case Mark::timeout:
      return fmt::format("a timeout of {} expires", own);
    case Mark::send:
      return fmt::format("{} sends {} to {}", actor, label_of(track, slot), own);
    case Mark::receive:
      return fmt::format("{} reads {} from {}", actor, label_of(track, slot), own);
    case Mark::output:
      return fmt::format("{} prints {}", actor, label_of(track, slot));
    default:
      return fmt::format("{}: {}{}", own, label_of(track, slot),
                         point.actor() != kNone ? ", by " + actor : "");
  }
}

}  // namespace

QString shown(std::string_view text) { return QString::fromStdString(printable(text)); }

QString shown_briefly(std::string_view text) {
  static const QRegularExpression folders(R"((?<![^ \n(])/[^ \n"]*/(?=[^ /\n"]+:\d))");
  return shown(text).remove(folders).remove("<locals>.");
}

QString as_tooltip(const QString& text) {
  return "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

std::string describe_wait(const Track& track, const Recording& recording, StackId stack) {
  const Frame* frame = track.names.own_frame(stack);
  return frame == nullptr                   ? ""
         : frame->origin == Origin::program ? source_line(recording.sources, *frame)
                                            : frame->function;
}

std::string label_of(const Track& track, Slot slot) {
  const Point& point = track.lanes.points[slot];
  switch (point.mark) {
    case Mark::end:
      return track.lanes.lanes[point.lane].sort == LaneSort::thread
                 ? "ended"
                 : std::string(name_of(static_cast<TaskOutcome>(point.ref)));
    case Mark::declared:
      return "returned";
    case Mark::inject:
      return describe_inject(track.event_at(slot));
    case Mark::timeout:
      return "timeout";
    case Mark::failure: {
      const std::string_view message = track.event_at(slot).data;
      return std::string(message.substr(0, std::min(message.find('\n'), std::size_t{200})));
    }
    case Mark::hang:
      return "hung";
    case Mark::cancel:
      return "cancel";
    case Mark::open:
      return "opened";
    case Mark::send:
    case Mark::receive: {
      const Event event = track.event_at(slot);
      return quote_bytes(event.data.substr(0, event.value));
    }
    case Mark::output:
      return quote_bytes(track.event_at(slot).data);
    case Mark::write:
      return "wrote " + count_of(track.event_at(slot).value, "byte");
    case Mark::close:
      return "closed";
    case Mark::remove:
      return track.event_at(slot).data.find('\0') != std::string_view::npos ? "renamed" : "removed";
    case Mark::acquire:
      return "acquired";
    case Mark::release:
      return "released";
    case Mark::put:
      return with_item("put", track.event_at(slot));
    case Mark::take:
      return with_item("took", track.event_at(slot));
    case Mark::notify:
      return "notified";
    default:
      return {};
  }
}

std::string sentence_of(const Scene& scene, Side side, Slot slot) {
  std::string text = describe_action(scene, side, slot);
  if (const Slot boundary = scene.boundary_at(side, slot); boundary != kNone) {
    const Tried* tried = scene.tried_at(boundary);
    const std::string id = scene.boundary_id(boundary);
    text +=
        fmt::format("\n{} boundary{}: {}",
                    scene.lanes(kBaseline).points[boundary].moves_bytes() ? "latent" : "observed",
                    id.empty() ? "" : " " + id,
                    tried != nullptr ? fmt::format("{}, at worst {}",
                                                   count_of(tried->verdicts.size(), "injection"),
                                                   name_of(tried->worst))
                                     : "not tried");
  }
  if (side != kBaseline) {
    const Track& track = *scene.tracks[side];
    text += fmt::format("\n{}", source_of(track.names.process(), track.lanes.points[slot].event));
  }
  return text;
}

StackId stack_of(const Track& track, Slot slot) {
  const Lanes& run = track.lanes;
  const Point& point = run.points[slot];
  const Event event = track.event_at(slot);
  if (point.mark == Mark::suspend || point.mark == Mark::start) {
    return point.ref;
  }
  if (point.mark == Mark::failure) {
    return event.value;
  }
  const bool is_tasks = run.lanes[point.lane].sort == LaneSort::task;
  // A run with detail tells where each call and transfer was made.
  for (EventIndex back = 0; !is_tasks && back <= std::min<EventIndex>(point.event, kFarthestSite);
       ++back) {
    const Event earlier = track.events[point.event - back];
    if (event.kind >= EventKind::callStart
            ? earlier.kind == EventKind::callStart && earlier.subject == event.subject
            : earlier.kind == EventKind::site) {
      return earlier.kind == EventKind::site ? earlier.value : earlier.detail >> 32;
    }
    if (event.kind < EventKind::callStart &&
        (earlier.kind == EventKind::resume || earlier.kind == EventKind::suspend)) {
      break;
    }
  }
  const LaneId task =
      run.lanes[point.lane].sort == LaneSort::task ? LaneId{point.lane} : point.actor();
  if (task == kNone) {
    return 0;
  }
  const auto later = run.slots_from(task, slot);
  if (!is_tasks && !later.empty() && run.points[later.front()].mark == Mark::suspend) {
    return run.points[later.front()].ref;
  }
  const Slot wait = run.wait_by(task, slot);
  return wait != kNone ? run.points[wait].ref : 0;
}

std::string title_of(const Lane& lane) {
  return lane.sort == LaneSort::task ? "task " + lane.name : lane.name;
}

std::string title_of(const Recording& recording, const Choice& choice) {
  const Finding* account = choice.account;
  if (account == nullptr) {
    const bool several = std::ranges::count(recording.choices, nullptr, &Choice::account) > 1;
    const char* name = recording.baseline.run.injection ? "The recorded run" : "The baseline";
    return several ? fmt::format("{}, process {}", name, choice.process) : name;
  }
  return choice.number != 0 ? fmt::format("Finding {}: {}", choice.number, account->kind)
                            : fmt::format("Run {}: {}", account->injection.id,
                                          account->kind.empty() ? "clean" : account->kind);
}

std::string describe_injection(const Injection& injection) {
  std::string text(injection.restart ? "restart" : name_of(injection.cause));
  if (injection.cause != Cause::hold) {
    text += injection.moment == Moment::partial ? fmt::format(", cut at {}", injection.cut)
            : injection.moment == Moment::ready ? ", ready"
                                                : fmt::format(", turn {}", injection.step);
  }
  return text + (injection.late ? ", late" : "") + (injection.again != 0 ? ", again" : "");
}

std::string describe_verdict(const Recording& recording, const Verdict& verdict) {
  const auto choice =
      verdict.grade >= Grade::suspected ? recording.choice_for(verdict.injection.id) : std::nullopt;
  return choice ? title_of(recording, recording.choices[*choice]) : verdict.reason;
}

}  // namespace halfdone::gui
