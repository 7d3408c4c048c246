#include "gui/views/output_view.hpp"

#include <QPainter>
#include <QScopedValueRollback>

#include "gui/views/theme.hpp"

namespace halfdone::gui {

OutputView::OutputView(Session& session) : session_(session), model_(new OutputModel(this)) {
  setAccessibleName("Output");
  QListView::setModel(model_);
  setUniformItemSizes(true);
  setFrameShape(QFrame::NoFrame);
  setFont(code_font());
  connect(selectionModel(), &QItemSelectionModel::currentChanged, this,
          [this](const QModelIndex& index) {
            if (!is_following_ && index.isValid()) {
              const QScopedValueRollback guard(is_following_, true);
              session_.select(side_, model_->slot_of(index.row()));
            }
          });
  connect(&session, &Session::scene_changed, this, &OutputView::refresh);
  connect(&session, &Session::selection_changed, this, &OutputView::refresh);
}

void OutputView::refresh() {
  if (is_following_) {
    return;
  }
  const QScopedValueRollback guard(is_following_, true);
  const Scene* scene = session_.scene();
  const Selection& selection = session_.selection();
  side_ = selection.slot != kNone || scene == nullptr ? selection.side : scene->main_side();
  const auto track = scene != nullptr ? scene->tracks[side_] : nullptr;
  if (track.get() != model_->track()) {
    model_->reset(track);
  }
  if (selection.slot != kNone) {
    const QModelIndex next = model_->index(model_->row_from(selection.slot));
    const bool is_selected = next.isValid() && model_->slot_of(next.row()) == selection.slot;
    selectionModel()->setCurrentIndex(
        next, is_selected ? QItemSelectionModel::ClearAndSelect : QItemSelectionModel::Clear);
    scrollTo(next, PositionAtCenter);
  }
}

void OutputView::paintEvent(QPaintEvent* event) {
  QListView::paintEvent(event);
  if (model_->rowCount() == 0) {
    QPainter painter(viewport());
    painter.setPen(theme().faint);
    painter.drawText(
        viewport()->rect(), Qt::AlignCenter,
        side_ == kBaseline ? "The baseline printed nothing." : "The injected run printed nothing.");
  }
}

}  // namespace halfdone::gui
