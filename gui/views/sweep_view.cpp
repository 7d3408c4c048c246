#include "gui/views/sweep_view.hpp"

#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QLineEdit>
#include <QScopedValueRollback>

#include "gui/models/wording.hpp"
#include "gui/views/symbols.hpp"
#include "replayer/analysis/text.hpp"

namespace halfdone::gui {

class SweepView::Filter : public QSortFilterProxyModel {
 public:
  using QSortFilterProxyModel::QSortFilterProxyModel;

  void keep(const QString& text, const QVariant& grade) {
    text_ = text.trimmed();
    grade_ = grade;
    invalidateFilter();
  }

 protected:
  // A site stays as long as one of its injections does.
  [[nodiscard]] bool filterAcceptsRow(int row, const QModelIndex& parent) const override {
    const auto cell = [&](int column) { return sourceModel()->index(row, column, parent); };
    if (!parent.isValid() ||
        (grade_.isValid() && cell(SweepModel::kVerdict).data(kGradeRole) != grade_)) {
      return false;
    }
    const auto has_text = [&](const QModelIndex& index) {
      return index.data().toString().contains(text_, Qt::CaseInsensitive);
    };
    return text_.isEmpty() || has_text(parent) ||
           has_text(parent.siblingAtColumn(SweepModel::kWhy)) ||
           std::ranges::any_of(std::views::iota(0, int{SweepModel::kColumns}), has_text, cell);
  }

 private:
  QString text_;
  QVariant grade_;
};

SweepView::SweepView(Session& session, const std::function<void()>& show_or_run)
    : session_(session),
      model_(new SweepModel(this)),
      filter_(new Filter(this)),
      tree_(new QTreeView) {
  filter_->setSourceModel(model_);
  filter_->setSortRole(kSortRole);
  filter_->setRecursiveFilteringEnabled(true);
  tree_->setAccessibleName("Sweep");
  tree_->setModel(filter_);
  tree_->setItemDelegate(new GradeDelegate(tree_));
  tree_->setUniformRowHeights(true);
  tree_->setFrameShape(QFrame::NoFrame);
  tree_->setIndentation(14);
  tree_->setSortingEnabled(true);
  tree_->sortByColumn(SweepModel::kVerdict, Qt::DescendingOrder);
  for (const auto& [column, letters] : {std::pair(SweepModel::kWhere, 25),
                                        {SweepModel::kVerdict, 20},
                                        {SweepModel::kWhy, 60},
                                        {SweepModel::kId, 18},
                                        {SweepModel::kBoundary, 10},
                                        {SweepModel::kTask, 10}}) {
    tree_->setColumnWidth(column, letters * fontMetrics().horizontalAdvance('x'));
  }
  setFocusProxy(tree_);

  auto* text = new QLineEdit;
  text->setPlaceholderText("Filter by site, code, task, id or reason");
  text->setAccessibleName("Filter");
  text->setClearButtonEnabled(true);
  auto* grade = new QComboBox;
  grade->setAccessibleName("Verdict");
  grade->addItem("all verdicts");
  for (const Grade each : {Grade::confirmed, Grade::suspected, Grade::inconclusive, Grade::clean}) {
    grade->addItem(shown(name_of(each)), static_cast<int>(each));
  }
  auto* order = new QComboBox;
  order->setAccessibleName("Sort");
  for (const char* name : {"site", "verdict", "reason", "id", "boundary", "task"}) {
    order->addItem(QString("by ") + name);
  }
  order->setCurrentIndex(SweepModel::kVerdict);
  auto* bar = new QHBoxLayout;
  bar->addWidget(text, 1);
  bar->addWidget(grade);
  bar->addWidget(order);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 2, 0, 0);
  column->setSpacing(2);
  column->addLayout(bar);
  column->addWidget(tree_);

  const auto refilter = [this, text, grade] {
    const QScopedValueRollback guard(is_following_, true);
    filter_->keep(text->text(), grade->currentData());
    text->text().isEmpty() && grade->currentIndex() == 0 ? tree_->collapseAll()
                                                         : tree_->expandAll();
  };
  connect(text, &QLineEdit::textChanged, this, refilter);
  connect(grade, &QComboBox::currentIndexChanged, this, refilter);
  connect(order, &QComboBox::activated, this, [this](int index) {
    tree_->sortByColumn(index,
                        index == SweepModel::kVerdict ? Qt::DescendingOrder : Qt::AscendingOrder);
  });
  connect(tree_->header(), &QHeaderView::sortIndicatorChanged, order, &QComboBox::setCurrentIndex);
  connect(tree_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
          &SweepView::follow);
  connect(tree_, &QTreeView::activated, this, [=, this](const QModelIndex& index) {
    if (index.parent().isValid() && model_->item(filter_->mapToSource(index)).boundary != nullptr) {
      follow(index);
      show_or_run();
    }
  });
  connect(&session, &Session::recording_changed, this, [this] {
    is_stale_ = true;
    refresh();
  });
  connect(&session, &Session::selection_changed, this, &SweepView::refresh);
}

void SweepView::showEvent(QShowEvent* /*event*/) { refresh(); }

// A long sweep is sorted only once somebody looks at it.
void SweepView::refresh() {
  if (is_following_ || !isVisible() || !session_.recording()) {
    return;
  }
  const QScopedValueRollback guard(is_following_, true);
  const Recording& recording = *session_.recording();
  if (std::exchange(is_stale_, false)) {
    model_->reset(session_.recording());
  }
  const Scene* scene = session_.scene();
  const Selection& selection = session_.selection();
  const Slot boundary = session_.selected_boundary();
  const Tried* tried = boundary != kNone ? scene->tried_at(boundary) : nullptr;
  const Verdict* verdict = !selection.injection.empty() ? recording.verdict(selection.injection)
                           : tried != nullptr && !tried->verdicts.empty()
                               ? std::ranges::max(tried->verdicts, {}, &Verdict::grade)
                           : selection.side == kInjected
                               ? recording.verdict(scene->account()->injection.id)
                               : nullptr;
  const QModelIndex index =
      verdict != nullptr ? filter_->mapFromSource(model_->index_of(verdict)) : QModelIndex();
  tree_->setCurrentIndex(index);
  tree_->scrollTo(index);
}

void SweepView::follow(const QModelIndex& index) {
  if (is_following_ || !index.isValid()) {
    return;
  }
  const QScopedValueRollback guard(is_following_, true);
  const SweepModel::Item& item = model_->item(filter_->mapToSource(index));
  if (item.boundary != nullptr) {
    session_.select_boundary(*item.boundary, item.verdict->injection.id);
  }
}

}  // namespace halfdone::gui
