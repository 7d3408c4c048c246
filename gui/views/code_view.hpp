#pragma once

#include <QPlainTextEdit>

#include "gui/models/session.hpp"

namespace halfdone::gui {

// The lines of one file that the recording holds, with the worst verdict of each in the gutter.
class CodeView : public QPlainTextEdit {
 public:
  explicit CodeView(Session& session);

  // Null empties it.
  void show_frame(const Frame* frame);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void changeEvent(QEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  class Highlighter;

  void load(const std::string& path);
  void mark_line();
  void paint_gutter();
  void select_boundary_of(const QTextBlock& block);
  [[nodiscard]] std::uint32_t line_of(const QTextBlock& block) const;

  Session& session_;
  QWidget* gutter_;
  Highlighter* highlighter_;
  std::shared_ptr<const Recording> recording_;
  std::string path_;
  std::vector<std::uint32_t> numbers_;  // 0 stands for lines that are left out
  std::uint32_t line_ = 0;
};

}  // namespace halfdone::gui
