#include "gui/views/source_view.hpp"

#include <fmt/core.h>

#include "gui/models/wording.hpp"
#include "replayer/analysis/text.hpp"

namespace halfdone::gui {
namespace {

constexpr int kFrameRole = Qt::UserRole;

QStandardItem* new_row(const std::string& text, const std::string& more, std::size_t frame) {
  auto* row = new QStandardItem(shown_briefly(text));
  row->setEditable(false);
  row->setToolTip(as_tooltip(shown(more)));
  row->setData(qulonglong{frame}, kFrameRole);
  return row;
}

}  // namespace

SourceView::SourceView(Session& session)
    : session_(session),
      model_(new QStandardItemModel(this)),
      stack_(new QTreeView),
      code_(new CodeView(session)) {
  stack_->setAccessibleName("Await stack");
  stack_->setModel(model_);
  stack_->setHeaderHidden(true);
  stack_->setFrameShape(QFrame::NoFrame);
  stack_->setIndentation(12);
  stack_->setTextElideMode(Qt::ElideMiddle);
  setOrientation(Qt::Vertical);
  addWidget(stack_);
  addWidget(code_);
  stack_->setMinimumHeight(fontMetrics().height());
  setSizes({2800, 7200});
  setFocusProxy(stack_);
  connect(stack_->selectionModel(), &QItemSelectionModel::currentChanged, this,
          [this](const QModelIndex& index) {
            if (index.isValid()) {
              code_->show_frame(&frames_.at(index.data(kFrameRole).toULongLong()));
            }
          });
  connect(&session, &Session::scene_changed, this, &SourceView::refresh);
  connect(&session, &Session::selection_changed, this, &SourceView::refresh);
}

std::vector<Frame> SourceView::selected_frames() const {
  const Scene* scene = session_.scene();
  const Selection& selection = session_.selection();
  if (scene == nullptr || selection.slot == kNone) {
    return {};
  }
  const Track& track = *scene->tracks[selection.side];
  std::vector<Frame> frames = track.names.frames(stack_of(track, selection.slot));
  if (selection.side != kInjected) {
    return frames;
  }
  // The finding's own stack goes on through the tasks that waited for this one.
  const Finding& account = *scene->account();
  const bool is_landing = scene->landing.slot == selection.slot;
  const auto has_site = [&](const std::vector<Frame>& stack) {
    return selection.leak >= 0 && std::ranges::any_of(stack, [&](const Frame& frame) {
             return describe_place(frame, scene->recording->directory()) ==
                    account.leaks[selection.leak].site;
           });
  };
  return (is_landing && selection.leak < 0) || (!has_site(frames) && has_site(account.stack))
             ? account.stack
             : frames;
}

// A leak's own line, or else the program's innermost.
std::size_t SourceView::best_frame() const {
  const int leak = session_.selection().leak;
  const auto site = std::ranges::find_if(frames_, [&](const Frame& frame) {
    return leak >= 0 && describe_place(frame, session_.recording()->directory()) ==
                            session_.scene()->account()->leaks[leak].site;
  });
  return (site != frames_.end() ? site : std::ranges::min_element(frames_, {}, &Frame::origin)) -
         frames_.begin();
}

void SourceView::refresh() {
  stack_->selectionModel()->clear();
  model_->clear();
  frames_ = selected_frames();
  stack_->setVisible(!frames_.empty());
  if (frames_.empty()) {
    code_->show_frame(nullptr);
    return;
  }
  const std::size_t best = best_frame();
  const auto is_folded = [&](std::size_t index) {
    return index < frames_.size() && index != best && frames_[index].origin != Origin::program;
  };
  QStandardItem* fold = nullptr;
  QStandardItem* current = nullptr;
  for (std::size_t index = 0; index < frames_.size(); ++index) {
    const Frame& frame = frames_[index];
    const std::string place = describe_place(frame, session_.recording()->directory());
    QStandardItem* row = new_row(fmt::format("{}   {}", frame.function, place), frame.file, index);
    current = index == best ? row : current;
    if (!is_folded(index) || (fold == nullptr && !is_folded(index + 1))) {
      model_->appendRow(row);
      fold = nullptr;
      continue;
    }
    if (fold == nullptr) {
      model_->appendRow(fold = new_row("", "", index));
      fold->setToolTip({});
    }
    fold->appendRow(row);
    fold->setText(
        shown(fmt::format("{} library frames, from {}", fold->rowCount(), frame.function)));
  }
  stack_->setCurrentIndex(current->index());
}

}  // namespace halfdone::gui
