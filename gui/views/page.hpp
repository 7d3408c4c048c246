#pragma once

#include <QTextBrowser>

namespace halfdone::gui {

// Formatted text that is built from runs of plain text, so nothing recorded is ever read as markup.
class Page : public QTextBrowser {
 public:
  explicit Page(QWidget* parent = nullptr);

 protected:
  struct Style {
    QColor colour;  // the text's own, unless it is valid
    bool bold = false;
    bool code = false;
    double scale = 1;
    std::function<void()> follow;
  };

  virtual void compose() = 0;
  void recompose();
  void changeEvent(QEvent* event) override;

  void paragraph(double space_above, double indent = 0);
  void write(const QString& text, const Style& style);
  void write(const QString& text) { write(text, {.scale = 1}); }
  void write(const QString& text, const QTextCharFormat& format) {
    cursor_.insertText(text, format);
  }
  void picture(const QImage& image);
  QTextCharFormat format_of(const Style& style);
  [[nodiscard]] const QTextCursor& pen() const { return cursor_; }

 private:
  QTextCursor cursor_;
  std::vector<std::function<void()>> links_;
};

}  // namespace halfdone::gui
