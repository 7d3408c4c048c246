#include "gui/views/bytes_view.hpp"

#include <QAbstractTextDocumentLayout>
#include <QScrollBar>
#include <QTextBlock>
#include <QTimer>

#include "gui/models/wording.hpp"
#include "gui/views/theme.hpp"
#include "replayer/analysis/kinds.hpp"
#include "replayer/analysis/text.hpp"

namespace halfdone::gui {
namespace {

constexpr std::ptrdiff_t kAround = 8;
// Farther ones would each cost a chunk's decoding.
constexpr EventIndex kFarthestEvent = 100'000;
constexpr qsizetype kMostBytes = 400;
constexpr qsizetype kMostOfSelected = 16384;

QString as_text(const QByteArray& bytes) { return shown(bytes.toStdString()).replace('\n', "\\n"); }

}  // namespace

BytesView::BytesView(Session& session) : session_(session) {
  setAccessibleName("Bytes");
  document()->setDocumentMargin(4);
}

QString BytesView::follow_selection() {
  const Scene* scene = session_.scene();
  const Selection& selection = session_.selection();
  const auto has_bytes = [&](Side side, Slot slot) {
    const Lanes& run = scene->lanes(side);
    return slot != kNone && (run.lanes[run.points[slot].lane].sort == LaneSort::connection ||
                             run.lanes[run.points[slot].lane].sort == LaneSort::file);
  };
  centre_ = kNone;
  if (scene != nullptr && selection.slot != kNone && has_bytes(selection.side, selection.slot)) {
    std::tie(side_, centre_) = std::pair(selection.side, selection.slot);
  } else if (scene != nullptr && selection.side == kInjected) {
    const auto leak = std::ranges::find_if(scene->leaks, [&](const LeakPath& one) {
      return has_bytes(kInjected, one.from.slot) &&
             scene->lanes(kInjected).points[one.from.slot].lane == one.from.lane;
    });
    std::tie(side_, centre_) =
        std::pair(kInjected, leak != scene->leaks.end() ? leak->from.slot : kNone);
  }
  show_as_hex(hex_);
  return centre_ != kNone
             ? shown(scene->lanes(side_).lanes[scene->lanes(side_).points[centre_].lane].name)
             : QString();
}

void BytesView::show_as_hex(bool hex) {
  hex_ = hex;
  recompose();
  scroll_to_centre();
}

void BytesView::resizeEvent(QResizeEvent* event) {
  Page::resizeEvent(event);
  scroll_to_centre();
}

void BytesView::scroll_to_centre() {
  QTimer::singleShot(0, this, [this] {
    const QRectF place =
        document()->documentLayout()->blockBoundingRect(document()->findBlock(centre_position_));
    verticalScrollBar()->setValue(static_cast<int>(place.top()) - (viewport()->height() / 5));
  });
}

void BytesView::compose() {
  if (centre_ == kNone || session_.scene() == nullptr) {
    return;
  }
  const Lanes& run = session_.scene()->lanes(side_);
  const std::vector<Slot>& slots = run.lanes[run.points[centre_].lane].slots;
  const auto centre = std::ranges::lower_bound(slots, centre_) - slots.begin();
  const auto is_near = [&](std::ptrdiff_t index) {
    return index >= 0 && index < std::ssize(slots) && std::abs(index - centre) <= kAround &&
           std::abs(std::int64_t{run.points[slots[index]].event} - run.points[centre_].event) <
               std::int64_t{kFarthestEvent};
  };
  const auto offer = [&](std::ptrdiff_t index, std::ptrdiff_t count, const char* which) {
    if (count > 0) {
      paragraph(3);
      write(QString("%1 %2…").arg(count).arg(which),
            {.follow = [this, slot = slots[index]] { session_.select(side_, slot); }});
    }
  };
  auto index = centre;
  while (is_near(index - 1)) {
    --index;
  }
  offer(index - 1, index, "earlier");
  for (; is_near(index); ++index) {
    write_transfer(slots[index]);
  }
  offer(index, std::ssize(slots) - index, "later");
}

const char* BytesView::fault_of(const Point& point) const {
  const Finding* account = side_ == kInjected ? session_.scene()->account() : nullptr;
  for (const Effect& leak :
       account != nullptr ? std::span(account->leaks) : std::span<const Effect>()) {
    if (std::ranges::count(leak.transfers, point.event) > 0 ||
        (leak.event == point.event && point.moves_bytes())) {
      const bool asks = session_.scene()
                            ->lanes(side_)
                            .points[session_.scene()->lanes(side_).slot_of(leak.event)]
                            .mark == Mark::send;
      if (point.mark == Mark::receive) {
        return asks ? "stale" : "lost";
      }
      return account->kind == kind::kTornOutput || point.mark == Mark::write ? "torn" : "leaked";
    }
  }
  return nullptr;
}

void BytesView::write_transfer(Slot slot) {
  const Track& track = *session_.scene()->tracks[side_];
  const Point& point = track.lanes.points[slot];
  const Lane* owner = point.actor() != kNone ? &track.lanes.lanes[point.actor()] : nullptr;
  const QColor colour = owner != nullptr ? theme().of_task(owner->id) : theme().faint;
  const bool has_data = point.mark == Mark::send || point.mark == Mark::receive;
  paragraph(3);
  centre_position_ = slot == centre_ ? pen().position() : centre_position_;
  const QString verb = !has_data                  ? shown(label_of(track, slot))
                       : point.mark == Mark::send ? "sent"
                                                  : "read";
  write((owner != nullptr ? shown(owner->name) + " " : "") + verb,
        {.colour = colour, .bold = slot == session_.selection().slot, .follow = [this, slot] {
           session_.select(side_, slot);
         }});
  write(" ");
  const char* fault = fault_of(point);
  if (has_data) {
    const Event event = track.event_at(slot);
    const std::string_view all = event.data.substr(0, event.value);
    const QByteArray bytes =
        QByteArrayView(all.substr(0, slot == centre_ ? kMostOfSelected : kMostBytes)).toByteArray();
    QTextCharFormat format = format_of({.code = true});
    format.setBackground(theme().tint(colour, 0.16F));
    if (fault != nullptr) {
      format.setUnderlineStyle(QTextCharFormat::WaveUnderline);
      format.setUnderlineColor(theme().leak);
      format.setFontWeight(QFont::Bold);
    }
    write(hex_ ? QString(bytes.toHex(' ')) : as_text(bytes), format);
    if (bytes.size() < event.value) {
      write(shown(" and " + count_of(event.value - bytes.size(), "more byte")),
            {.colour = theme().faint});
    }
  }
  if (fault != nullptr) {
    write(QString(" ◂\u00a0") + fault, {.colour = theme().leak, .bold = true});
  }
}

}  // namespace halfdone::gui
