#include "gui/models/leaks_model.hpp"

#include <fmt/core.h>

#include "gui/models/sweep_model.hpp"
#include "gui/models/wording.hpp"
#include "replayer/analysis/outcome.hpp"
#include "replayer/analysis/text.hpp"

namespace halfdone::gui {
namespace {

QStandardItem* new_item(std::string_view text) {
  // Quoted bytes have no spaces to wrap at.
  auto* item =
      new QStandardItem(shown_briefly(text).replace('\n', "; ").replace("\\r\\n", "\\r\\n\u200b"));
  item->setEditable(false);
  item->setToolTip(text.empty() ? QString() : as_tooltip(shown(text)));
  return item;
}

void point_at(QStandardItem* row, Side side, Slot slot) {
  row->setData(slot, LeaksModel::kSlotRole);
  row->setData(side, LeaksModel::kSideRole);
}

}  // namespace

LeaksModel::LeaksModel(const Session& session, QObject* parent)
    : QStandardItemModel(0, 2, parent), session_(session) {}

bool LeaksModel::refresh(bool scene_is_new) {
  const Scene* scene = session_.scene();
  const Selection& selection = session_.selection();
  // A boundary of the injected run is looked at for that run's sake.
  const std::pair subject(selection.side == kBaseline ? session_.selected_boundary() : kNone,
                          selection.injection);
  if (std::exchange(subject_, subject) == subject && !scene_is_new) {
    return false;
  }
  removeRows(0, rowCount());
  if (scene == nullptr) {
    return true;
  }
  if (const Verdict* verdict =
          selection.injection.empty() ? nullptr : scene->recording->verdict(selection.injection)) {
    add_verdict(*verdict);
  }
  if (subject.first != kNone) {
    add_boundary(subject.first);
  } else {
    if (scene->account() != nullptr) {
      add_account(*scene->account());
    }
    add_hang(*scene->tracks[scene->main_side()]);
  }
  if (rowCount() == 0) {
    add_section("Select a boundary to see the effects in flight there");
  }
  return true;
}

QStandardItem* LeaksModel::add_section(const std::string& title) {
  QStandardItem* section = new_item(title);
  QFont font;
  font.setBold(true);
  section->setFont(font);
  appendRow(section);
  return section;
}

QStandardItem* LeaksModel::add_row(QStandardItem* section, std::string_view first,
                                   std::string_view what, std::string_view site) {
  QStandardItem* row = new_item(first);
  row->setTextAlignment(Qt::AlignTop);
  QStandardItem* rest =
      new_item(site.empty() ? std::string(what) : fmt::format("{} ({})", what, site));
  rest->setTextAlignment(Qt::AlignTop);
  section->appendRow({row, rest});
  return row;
}

QStandardItem* LeaksModel::add_effect(QStandardItem* section, const Effect& effect) {
  QStandardItem* row = add_row(section, name_of(effect.fate), effect.summary, effect.site);
  row->setData(static_cast<int>(effect.fate == Fate::leaked ? Grade::confirmed : Grade::clean),
               kGradeRole);
  return row;
}

void LeaksModel::add_verdict(const Verdict& verdict) {
  QStandardItem* section =
      add_section(fmt::format("Effects that {} cut off", verdict.injection.id));
  for (const Effect& effect : verdict.effects) {
    add_effect(section, effect);
  }
  if (verdict.effects.empty()) {
    add_row(section, "",
            verdict.grade == Grade::inconclusive ? "unknown: " + verdict.reason : "none");
  }
}

void LeaksModel::add_boundary(Slot slot) {
  const Scene& scene = *session_.scene();
  const Track& track = *scene.tracks[kBaseline];
  QStandardItem* section = add_section("In flight at this boundary");
  const Boundary* boundary =
      track.inspection ? track.inspection->boundary_at(track.lanes.points[slot].event) : nullptr;
  for (const Effect& effect : boundary != nullptr
                                  ? track.inspection->in_flight.at(boundary->task, boundary->event)
                                  : std::vector<Effect>()) {
    point_at(add_row(section, "in flight", effect.summary, effect.site), kBaseline,
             track.lanes.slot_of(effect.event));
  }
  if (!section->hasChildren()) {
    add_row(section, "",
            track.inspection ? "nothing" : "halfdone show --json lists those of a run this long");
  }
  section = add_section("Injections here");
  const Tried* tried = scene.tried_at(slot);
  if (tried == nullptr) {
    add_row(section, "",
            scene.recording->has_passed() ? "none yet: press C to cancel here" : "none");
    return;
  }
  for (const Verdict* verdict : tried->verdicts) {
    const std::string why = describe_verdict(*scene.recording, *verdict);
    QStandardItem* row =
        add_row(section, name_of(verdict->grade),
                describe_injection(verdict->injection) + (why.empty() ? "" : ": " + why),
                verdict->injection.id);
    row->setData(static_cast<int>(verdict->grade), kGradeRole);
    row->setData(QByteArray::fromStdString(verdict->injection.id), kInjectionRole);
  }
}

void LeaksModel::add_account(const Finding& account) {
  const Scene& scene = *session_.scene();
  QStandardItem* section = add_section("Effects that were cut off");
  for (int leak = 0; leak < std::ssize(account.leaks); ++leak) {
    add_effect(section, account.leaks[leak])->setData(leak, kLeakRole);
  }
  for (const Effect& effect : account.effects) {
    point_at(add_effect(section, effect), kInjected, scene.spot_of(effect).slot);
  }
  if (!section->hasChildren()) {
    add_row(section, "", "none that the ledger knows");
  }
  if (!account.ownership.empty()) {
    section = add_section("Ownership");
    for (const Step& step : account.ownership) {
      point_at(
          add_row(section, fmt::format("step {}", section->rowCount() + 1), step.what, step.site),
          kInjected, scene.spot_of(step.event).slot);
    }
  }
  for (const Difference& difference : account.state) {
    section = add_section("State of " + difference.path);
    for (const auto& [when, value] :
         {std::pair("before", &difference.before), std::pair("if it finishes", &difference.after),
          std::pair("once cancelled", &difference.now)}) {
      add_row(section, when, value->empty() ? "absent" : *value);
    }
  }
}

void LeaksModel::add_hang(const Track& track) {
  if (!track.inspection || track.inspection->timeline.hang == kNoEvent) {
    return;
  }
  QStandardItem* section = add_section("Who waits for what");
  const std::vector<std::string> lines = describe_hang(track.inspection->timeline);
  // The lines after the first begin with those of the unfinished tasks, in order.
  auto unfinished = track.inspection->timeline.tasks | std::views::filter([](const auto& entry) {
                      return entry.second.ended == kNoEvent;
                    });
  auto task = unfinished.begin();
  for (const std::string& line : lines | std::views::drop(1)) {
    QStandardItem* row = add_row(section, "waiting", line);
    if (task != unfinished.end()) {
      point_at(row, session_.scene()->main_side(),
               track.lanes.slot_of((task++)->second.suspensions.back().at));
    }
  }
}

}  // namespace halfdone::gui
