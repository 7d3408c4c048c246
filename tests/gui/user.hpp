#pragma once

#include <QAbstractItemModelTester>
#include <QAbstractItemView>
#include <QApplication>
#include <QDialog>
#include <QLabel>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QTest>
#include <QTextBlock>
#include <QTextEdit>

#include "gui/views/main_window.hpp"
#include "gui/views/timeline_view.hpp"

namespace halfdone::gui {

// Someone at a window, who knows its parts by the names that a screen reader gives them.
class User {
 public:
  explicit User(const QString& file = {}) {
    for (const auto* view : window.findChildren<QAbstractItemView*>()) {
      new QAbstractItemModelTester(view->model(), &window);
    }
    for (auto* model : window.findChildren<QAbstractItemModel*>()) {
      new QAbstractItemModelTester(model, &window);
    }
    window.show();
    if (!file.isEmpty()) {
      window.workspace().open(file);
    }
    wait();
    activate();
  }

  // Until nothing loads or runs.
  void wait() {
    QTest::qWait(20);
    QVERIFY(QTest::qWaitFor([&] { return !session.is_loading() && !window.workspace().is_busy(); },
                            120'000));
    QTest::qWait(20);
  }

  void activate() {
    window.activateWindow();
    QVERIFY(QTest::qWaitForWindowActive(&window));
  }

  void press(const QString& keys) {
    const QKeyCombination key = QKeySequence(keys)[0];
    QTest::keyClick(window.windowHandle(), key.key(), key.keyboardModifiers());
    QTest::qWait(10);
  }

  template <typename Widget = QWidget>
  Widget& part(const QString& name) {
    for (Widget* widget : window.findChildren<Widget*>()) {
      if (widget->accessibleName() == name) {
        return *widget;
      }
    }
    throw std::runtime_error("there is no " + name.toStdString());
  }

  QString read(const QString& name) { return part<QTextEdit>(name).toPlainText(); }
  QString status() { return part<QLabel>("Selection").text(); }
  QString marked_line() {
    const auto marks = part<QPlainTextEdit>("Source").extraSelections();
    return marks.isEmpty() ? QString() : marks.front().cursor.block().text().trimmed();
  }

  // Each row, with its cells joined by " | ".
  QStringList rows(const QString& name, const QModelIndex& parent = {}) {
    const QAbstractItemModel& model = *part<QAbstractItemView>(name).model();
    QStringList all;
    for (int row = 0; row < model.rowCount(parent); ++row) {
      QStringList cells;
      for (int column = 0; model.hasIndex(row, column, parent); ++column) {
        cells << model.index(row, column, parent).data().toString();
      }
      all << cells.join(" | ");
      all += model.inherits("QAbstractListModel") ? QStringList()
                                                  : rows(name, model.index(row, 0, parent));
    }
    return all;
  }

  void click_row(const QString& name, const QString& text) {
    auto& view = part<QAbstractItemView>(name);
    const QModelIndex index = view.model()
                                  ->match(view.model()->index(0, 0), Qt::DisplayRole, text, 1,
                                          Qt::MatchContains | Qt::MatchRecursive)
                                  .value(0);
    QVERIFY2(index.isValid(), qPrintable(rows(name).join('\n')));
    view.scrollTo(index);
    QTest::mouseClick(view.viewport(), Qt::LeftButton, {},
                      view.visualRect(index).topLeft() + QPoint(20, 5));
  }

  void search(const QString& text) {
    press("/");
    QTest::keyClicks(QApplication::focusWidget(), text);
    const Selection before = session.selection();
    press("Return");
    QVERIFY(QTest::qWaitFor([&] { return session.selection() != before; }));
    press("Esc");
  }

  // All that the open dialog says, once it has been answered.
  QString answer(const QString& label) {
    if (!QTest::qWaitFor([] { return QApplication::activeModalWidget() != nullptr; })) {
      return "no dialog came";
    }
    const QWidget& dialog = *QApplication::activeModalWidget();
    QString text;
    for (const auto* words : dialog.findChildren<QLabel*>()) {
      text += words->text() + '\n';
    }
    for (const auto* facts : dialog.findChildren<QPlainTextEdit*>()) {
      text += facts->toPlainText();
    }
    for (auto* button : dialog.findChildren<QPushButton*>()) {
      if (button->text().remove('&') == label) {
        QTest::mouseClick(button, Qt::LeftButton);
        QTest::qWait(20);
        if (QApplication::activeModalWidget() == nullptr && window.isVisible()) {
          activate();
        }
        return text;
      }
    }
    return "the dialog has no button " + label;
  }

  MainWindow window;
  Session& session = window.session();
  TimelineView& timeline = window.timeline();
};

}  // namespace halfdone::gui
