#include "gui/views/code_view.hpp"

#include <QFileInfo>
#include <QMouseEvent>
#include <QRegularExpression>
#include <QScrollBar>
#include <QSyntaxHighlighter>

#include "gui/models/wording.hpp"
#include "gui/views/symbols.hpp"
#include "gui/views/theme.hpp"

namespace halfdone::gui {
namespace {

constexpr int kSymbolWidth = 20;

// Its groups are a comment, a literal, a word of async code, and any other keyword.
QRegularExpression language(const char* comment, const char* quoted, const char* awaits,
                            const char* keywords) {
  return QRegularExpression(
      QString(R"re((%1)|("(?:\\.|[^"\\])*"|%2|\b\d[\w.]*)|\b(%3)\b|\b(%4)\b)re")
          .arg(comment, quoted, awaits, QString(keywords).replace(' ', '|')));
}

const QRegularExpression& tokens_of(std::string_view path) {
  static const QRegularExpression python = language(
      "#.*", R"re('(?:\\.|[^'\\])*')re", "async|await|yield",
      "and as assert break class continue def del elif else except False finally for from "
      "global if import in is lambda None nonlocal not or pass raise return True try while with");
  constexpr const char* kLetter = R"re('(?:\\.|[^'\\])')re";
  static const QRegularExpression rust = language(
      "//.*", kLetter, "async|await|select",
      "as break const continue dyn else enum false fn for if impl in let loop match mod move mut "
      "pub ref return self Self static struct trait true type unsafe use where while");
  static const QRegularExpression cpp = language(
      "//.*", kLetter, "co_await|co_return|co_yield",
      "auto bool break case catch class const constexpr continue else enum false for if int "
      "namespace nullptr return static struct switch template this throw true try typename using "
      "void while");
  const QString suffix = QFileInfo(QString::fromUtf8(QByteArrayView(path))).suffix();
  return suffix == "rs" ? rust : suffix.isEmpty() || suffix == "py" ? python : cpp;
}

}  // namespace

// A recording holds scraps of files, so each line is coloured alone.
class CodeView::Highlighter : public QSyntaxHighlighter {
 public:
  using QSyntaxHighlighter::QSyntaxHighlighter;

  void choose_language(std::string_view path) { tokens_ = &tokens_of(path); }

 protected:
  void highlightBlock(const QString& text) override {
    for (const QRegularExpressionMatch& match : tokens_->globalMatch(text)) {
      const int group = match.lastCapturedIndex();
      QTextCharFormat format;
      format.setForeground(group == 1   ? theme().faint
                           : group == 2 ? theme().literal
                                        : theme().keyword);
      format.setFontWeight(group == 3 ? QFont::Bold : QFont::Normal);
      setFormat(static_cast<int>(match.capturedStart()), static_cast<int>(match.capturedLength()),
                format);
    }
  }

 private:
  const QRegularExpression* tokens_ = &tokens_of("");
};

CodeView::CodeView(Session& session)
    : session_(session), gutter_(new QWidget(this)), highlighter_(new Highlighter(document())) {
  setAccessibleName("Source");
  setReadOnly(true);
  setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
  setLineWrapMode(NoWrap);
  setFrameShape(QFrame::NoFrame);
  setFont(code_font());
  setViewportMargins(kSymbolWidth + fontMetrics().horizontalAdvance("00000"), 0, 0, 0);
  gutter_->installEventFilter(this);
  connect(this, &QPlainTextEdit::updateRequest, gutter_, qOverload<>(&QWidget::update));
}

void CodeView::show_frame(const Frame* frame) {
  const std::string path = frame != nullptr ? frame->file : "";
  if (path != path_ || recording_ != session_.recording()) {
    load(path);
  }
  line_ = frame != nullptr ? frame->line : 0;
  mark_line();
}

void CodeView::load(const std::string& path) {
  recording_ = session_.recording();
  path_ = path;
  highlighter_->choose_language(path);
  numbers_.clear();
  QStringList lines;
  for (const SourceFile& file :
       recording_ ? std::span(recording_->sources) : std::span<const SourceFile>()) {
    if (file.path != path) {
      continue;
    }
    for (const auto& [number, text] : file.lines) {
      if (!numbers_.empty() && numbers_.back() + 1 != number) {
        numbers_.push_back(0);
        lines << "";
      }
      numbers_.push_back(number);
      lines << shown(text).replace("\\x09", "    ").remove('\n');
    }
  }
  setPlaceholderText(path.empty() ? "Select a wait, a transfer or a leak to see its source."
                                  : "The recording does not hold this file's text.");
  setPlainText(lines.join('\n'));
}

void CodeView::mark_line() {
  const auto found = std::ranges::find(numbers_, line_);
  if (line_ == 0 || found == numbers_.end()) {
    setExtraSelections({});
    return;
  }
  QTextEdit::ExtraSelection mark{
      QTextCursor(document()->findBlockByNumber(static_cast<int>(found - numbers_.begin()))), {}};
  mark.format.setBackground(theme().tint(theme().accent, 0.18F));
  mark.format.setProperty(QTextFormat::FullWidthSelection, true);
  setExtraSelections({mark});
  setTextCursor(mark.cursor);
  centerCursor();
}

std::uint32_t CodeView::line_of(const QTextBlock& block) const {
  return block.isValid() && block.blockNumber() < std::ssize(numbers_)
             ? numbers_[block.blockNumber()]
             : 0;
}

void CodeView::paint_gutter() {
  QPainter painter(gutter_);
  painter.fillRect(gutter_->rect(), theme().stripe);
  for (QTextBlock block = firstVisibleBlock(); block.isValid() && !numbers_.empty();
       block = block.next()) {
    const QRectF area = blockBoundingGeometry(block).translated(contentOffset());
    if (area.top() > height()) {
      break;
    }
    const std::uint32_t line = line_of(block);
    QFont own = font();
    own.setBold(line == line_);
    painter.setFont(own);
    painter.setPen(line == line_ ? theme().ink : theme().faint);
    painter.drawText(QRectF(0, area.top(), gutter_->width() - kSymbolWidth, fontMetrics().height()),
                     Qt::AlignRight, line != 0 ? QString::number(line) : "⋯");
    if (const Tried* tried = recording_->tried_on_line(path_, line)) {
      draw_boundary(
          painter,
          {gutter_->width() - (kSymbolWidth / 2.0), area.top() + (fontMetrics().height() / 2.0)},
          tried->worst, tried->boundary->latent);
    }
  }
}

void CodeView::select_boundary_of(const QTextBlock& block) {
  if (const Tried* tried =
          recording_ ? recording_->tried_on_line(path_, line_of(block)) : nullptr) {
    session_.select_boundary(*tried->boundary);
  }
}

bool CodeView::eventFilter(QObject* watched, QEvent* event) {
  if (watched == gutter_ && event->type() == QEvent::Paint) {
    paint_gutter();
  } else if (watched == gutter_ && event->type() == QEvent::MouseButtonPress) {
    select_boundary_of(
        cursorForPosition(QPoint(0, static_cast<QMouseEvent*>(event)->pos().y())).block());
  }
  return QPlainTextEdit::eventFilter(watched, event);
}

void CodeView::keyPressEvent(QKeyEvent* event) {
  event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter
      ? select_boundary_of(textCursor().block())
      : QPlainTextEdit::keyPressEvent(event);
}

void CodeView::resizeEvent(QResizeEvent* event) {
  QPlainTextEdit::resizeEvent(event);
  gutter_->setGeometry(0, 0, viewportMargins().left(), height());
  mark_line();
}

void CodeView::changeEvent(QEvent* event) {
  QPlainTextEdit::changeEvent(event);
  if (event->type() == QEvent::PaletteChange) {
    highlighter_->rehighlight();
    mark_line();
  }
}

}  // namespace halfdone::gui
