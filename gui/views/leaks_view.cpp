#include "gui/views/leaks_view.hpp"

#include <QBoxLayout>
#include <QHeaderView>
#include <QScopedValueRollback>
#include <QTimer>
#include <QToolButton>

#include "gui/views/symbols.hpp"

namespace halfdone::gui {
namespace {

// A tree asks for the size of text on one line.
class WrappingDelegate : public GradeDelegate {
 public:
  explicit WrappingDelegate(QTreeView* tree) : GradeDelegate(tree), tree_(tree) {}

  [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& option,
                               const QModelIndex& index) const override {
    QStyleOptionViewItem own = option;
    own.rect = QRect(0, 0, index.column() == 1 ? tree_->columnWidth(1) : QWIDGETSIZE_MAX, 1);
    return GradeDelegate::sizeHint(own, index) + QSize(6, 3);
  }

 protected:
  void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
    GradeDelegate::initStyleOption(option, index);
    option->decorationAlignment = Qt::AlignTop;
  }

 private:
  QTreeView* tree_;
};

}  // namespace

LeaksView::LeaksView(Session& session, const std::function<void()>& show_or_run)
    : session_(session),
      model_(new LeaksModel(session, this)),
      tree_(new QTreeView),
      bytes_panel_(new QWidget),
      bytes_title_(new QLabel),
      bytes_(new BytesView(session)) {
  tree_->setAccessibleName("Leaks");
  tree_->setModel(model_);
  tree_->setItemDelegate(new WrappingDelegate(tree_));
  tree_->setHeaderHidden(true);
  tree_->setFrameShape(QFrame::NoFrame);
  tree_->setIndentation(8);
  tree_->setRootIsDecorated(false);
  tree_->setWordWrap(true);
  tree_->setMinimumWidth(32 * fontMetrics().horizontalAdvance('x'));
  tree_->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
  tree_->header()->setStretchLastSection(false);
  tree_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
  tree_->header()->setSectionResizeMode(1, QHeaderView::Stretch);
  setFocusProxy(tree_);

  auto* hex = new QToolButton;
  hex->setText("Hex");
  hex->setCheckable(true);
  hex->setObjectName("hex");
  bytes_title_->setTextFormat(Qt::PlainText);
  bytes_title_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  auto* heading = new QHBoxLayout;
  heading->setContentsMargins(4, 0, 4, 0);
  heading->addWidget(bytes_title_, 1);
  heading->addWidget(hex);
  auto* column = new QVBoxLayout(bytes_panel_);
  column->setContentsMargins({});
  column->setSpacing(1);
  column->addLayout(heading);
  column->addWidget(bytes_);
  addWidget(tree_);
  addWidget(bytes_panel_);
  setSizes({5000, 5000});
  bytes_panel_->hide();

  connect(hex, &QToolButton::toggled, bytes_, &BytesView::show_as_hex);
  connect(tree_->header(), &QHeaderView::sectionResized, tree_,
          [this] { QTimer::singleShot(0, tree_, &QTreeView::doItemsLayout); });
  connect(tree_->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
          &LeaksView::follow);
  connect(tree_, &QTreeView::clicked, this, &LeaksView::follow);
  connect(tree_, &QTreeView::activated, this, [=](const QModelIndex& index) {
    if (index.siblingAtColumn(0).data(LeaksModel::kInjectionRole).isValid()) {
      show_or_run();
    }
  });
  connect(&session, &Session::scene_changed, this, [this] { refresh(true); });
  connect(&session, &Session::selection_changed, this, [this] { refresh(false); });
}

void LeaksView::refresh(bool scene_is_new) {
  const bool was_followed = is_refreshing_;
  const QScopedValueRollback guard(is_refreshing_, true);
  // A row that was just chosen stays, even if it leads away from the boundary that it is listed
  // for.
  if (!was_followed && model_->refresh(scene_is_new)) {
    tree_->expandAll();
    for (int row = 0; row < model_->rowCount(); ++row) {
      tree_->setFirstColumnSpanned(row, {}, true);
    }
  }
  if (!was_followed) {
    const QModelIndexList leaks =
        model_->match(model_->index(0, 0), LeaksModel::kLeakRole, session_.selection().leak, 1,
                      Qt::MatchExactly | Qt::MatchRecursive);
    tree_->setCurrentIndex(leaks.value(0));
  }
  const QString name = bytes_->follow_selection();
  bytes_title_->setText("Bytes of " + name);
  bytes_panel_->setVisible(!name.isEmpty());
}

void LeaksView::follow(const QModelIndex& index) {
  if (is_refreshing_) {
    return;
  }
  const QScopedValueRollback guard(is_refreshing_, true);
  const QModelIndex row = index.siblingAtColumn(0);
  const Selection& selection = session_.selection();
  if (const QVariant leak = row.data(LeaksModel::kLeakRole);
      leak.isValid() && leak != selection.leak) {
    session_.select_leak(leak.toInt());
  } else if (const QVariant slot = row.data(LeaksModel::kSlotRole); slot.isValid()) {
    session_.select(static_cast<Side>(row.data(LeaksModel::kSideRole).toInt()), slot.toUInt());
  } else if (const QVariant id = row.data(LeaksModel::kInjectionRole); id.isValid()) {
    const std::string injection = id.toByteArray().toStdString();
    session_.select_boundary(*session_.recording()->tried_by_id(injection)->boundary, injection);
  }
}

}  // namespace halfdone::gui
