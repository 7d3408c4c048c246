#pragma once

#include <QAction>
#include <QWidget>

// None of these blocks, and all show their text as plain text.
namespace halfdone::gui {

void tell(QWidget* parent, const QString& headline, const QString& detail);

struct Answer {
  QString label;
  std::function<void()> then;
};
// Cancel is added, and is the default. `facts` are shown whole, however long.
void ask(QWidget* parent, const QString& question, const QString& facts,
         const std::vector<Answer>& answers);

void ask_for_file(QWidget* parent, bool to_save, const QString& start,
                  const std::function<void(const QString&)>& then);
void ask_for_command(
    QWidget* parent,
    const std::function<void(const QString& command, const QString& folder, bool live)>& then);
void show_keys(QWidget* parent, const QList<QAction*>& actions);

}  // namespace halfdone::gui
