#include "gui/views/dialogs.hpp"

#include <QCheckBox>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QSettings>

#include "gui/views/theme.hpp"

namespace halfdone::gui {
namespace {

QDialog* new_dialog(QWidget* parent, const QString& title) {
  auto* dialog = new QDialog(parent);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle(title);
  return dialog;
}

QLabel* new_label(const QString& text, bool bold = false) {
  auto* label = new QLabel;
  label->setTextFormat(Qt::PlainText);
  label->setText(text);
  QFont font = label->font();
  font.setBold(bold);
  label->setFont(font);
  return label;
}

}  // namespace

void tell(QWidget* parent, const QString& headline, const QString& detail) {
  auto* box = new QMessageBox(QMessageBox::Warning, "halfdone", {}, QMessageBox::Ok, parent);
  box->setAttribute(Qt::WA_DeleteOnClose);
  box->setTextFormat(Qt::PlainText);
  box->setText(headline + "\n\n" + detail);
  box->open();
}

void ask(QWidget* parent, const QString& question, const QString& facts,
         const std::vector<Answer>& answers) {
  QDialog* dialog = new_dialog(parent, "halfdone");
  auto* column = new QVBoxLayout(dialog);
  QLabel* label = new_label(question);
  label->setWordWrap(true);
  label->setMinimumWidth(420);
  column->addWidget(label);
  if (!facts.isEmpty()) {
    auto* text = new QPlainTextEdit(facts);
    text->setReadOnly(true);
    text->setFont(code_font());
    text->setMinimumWidth(620);
    column->addWidget(text);
  }
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
  for (const Answer& answer : answers) {
    QPushButton* button = buttons->addButton(answer.label, QDialogButtonBox::ActionRole);
    QObject::connect(button, &QPushButton::clicked, dialog, [dialog, then = answer.then] {
      dialog->accept();
      then();
    });
  }
  QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
  column->addWidget(buttons);
  buttons->button(QDialogButtonBox::Cancel)->setDefault(true);
  buttons->button(QDialogButtonBox::Cancel)->setFocus();
  dialog->open();
}

void ask_for_file(QWidget* parent, bool to_save, const QString& start,
                  const std::function<void(const QString&)>& then) {
  auto* dialog = new QFileDialog(parent, to_save ? "Save the recording" : "Open a recording", start,
                                 "Recordings (*.halfdone);;All files (*)");
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setAcceptMode(to_save ? QFileDialog::AcceptSave : QFileDialog::AcceptOpen);
  dialog->setFileMode(to_save ? QFileDialog::AnyFile : QFileDialog::ExistingFile);
  dialog->setDefaultSuffix(to_save ? "halfdone" : "");
  QObject::connect(dialog, &QFileDialog::fileSelected, parent, then, Qt::QueuedConnection);
  dialog->open();
}

void ask_for_command(QWidget* parent,
                     const std::function<void(const QString&, const QString&, bool)>& then) {
  QDialog* dialog = new_dialog(parent, "Explore a command");
  auto* command = new QLineEdit(QSettings().value("command").toString());
  command->setPlaceholderText("pytest tests/test_cache.py");
  command->setMinimumWidth(480);
  auto* folder = new QLineEdit(QDir::currentPath());
  auto* live = new QCheckBox("Let injected runs &reach the servers that it uses");
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
  QPushButton* explore = buttons->addButton("Explore", QDialogButtonBox::AcceptRole);
  auto* form = new QFormLayout(dialog);
  form->addRow(new_label(
      "A test that passes, as you would type it in a shell. None of your files is changed."));
  form->addRow("Co&mmand", command);
  form->addRow("In &folder", folder);
  form->addRow("", live);
  form->addRow(buttons);
  const auto check = [=] {
    explore->setEnabled(!command->text().trimmed().isEmpty() && QFileInfo(folder->text()).isDir());
  };
  check();
  QObject::connect(command, &QLineEdit::textChanged, dialog, check);
  QObject::connect(folder, &QLineEdit::textChanged, dialog, check);
  QObject::connect(buttons, &QDialogButtonBox::accepted, dialog, &QDialog::accept);
  QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
  QObject::connect(dialog, &QDialog::accepted, parent,
                   [=] { then(command->text(), folder->text(), live->isChecked()); });
  dialog->open();
}

void show_keys(QWidget* parent, const QList<QAction*>& actions) {
  std::vector<std::pair<QString, QString>> keys = {
      {"Wheel", "Zoom about the pointer"},
      {"Shift+Wheel", "Scroll the lanes"},
      {"Drag", "Pan"},
      {"Left, Right", "Previous or next event of the lane"},
      {"Up, Down", "Lane above or below"},
      {"Space", "Fold or unfold a task's children"},
      {"Enter", "Show an injection's run, or make it"}};
  for (const QAction* action : actions) {
    if (!action->shortcut().isEmpty()) {
      keys.emplace_back(action->shortcut().toString(QKeySequence::NativeText),
                        action->text().remove('&').remove("…"));
    }
  }
  QDialog* dialog = new_dialog(parent, "Keys");
  auto* grid = new QGridLayout(dialog);
  grid->setHorizontalSpacing(18);
  const int rows = static_cast<int>(keys.size() + 1) / 2;
  for (int index = 0; const auto& [key, what] : keys) {
    grid->addWidget(new_label(key, true), index % rows, 2 * (index / rows), Qt::AlignRight);
    grid->addWidget(new_label(what), index % rows, (2 * (index / rows)) + 1);
    ++index;
  }
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
  QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
  grid->addWidget(buttons, rows, 0, 1, 4);
  dialog->open();
}

}  // namespace halfdone::gui
