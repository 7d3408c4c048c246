#include "gui/views/page.hpp"

#include <QEvent>
#include <QTimer>

#include "gui/views/theme.hpp"

namespace halfdone::gui {

Page::Page(QWidget* parent) : QTextBrowser(parent) {
  setOpenLinks(false);
  setFrameShape(QFrame::NoFrame);
  setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
  document()->setDocumentMargin(8);
  // Following a link may compose the page anew, which must wait until the click is over.
  connect(this, &QTextBrowser::anchorClicked, this, [this](const QUrl& link) {
    QTimer::singleShot(0, this, links_.at(link.path().toUInt()));
  });
}

void Page::recompose() {
  clear();
  links_.clear();
  cursor_ = QTextCursor(document());
  cursor_.beginEditBlock();
  compose();
  cursor_.endEditBlock();
  moveCursor(QTextCursor::Start);
}

void Page::changeEvent(QEvent* event) {
  QTextBrowser::changeEvent(event);
  if (event->type() == QEvent::PaletteChange && !cursor_.isNull()) {
    recompose();
  }
}

void Page::paragraph(double space_above, double indent) {
  QTextBlockFormat format;
  format.setTopMargin(cursor_.atStart() ? 0 : space_above);
  format.setLeftMargin(indent);
  cursor_.atStart() ? cursor_.setBlockFormat(format) : cursor_.insertBlock(format, {});
}

QTextCharFormat Page::format_of(const Style& style) {
  QFont own = style.code ? code_font() : font();
  own.setPointSizeF(font().pointSizeF() * style.scale * (style.code ? 0.95 : 1));
  own.setBold(style.bold);
  QTextCharFormat format;
  format.setFont(own);
  format.setForeground(style.colour.isValid() ? style.colour
                       : style.follow         ? theme().accent
                                              : theme().ink);
  if (style.follow) {
    format.setAnchor(true);
    format.setAnchorHref(QString::number(links_.size()));
    links_.push_back(style.follow);
  }
  return format;
}

void Page::write(const QString& text, const Style& style) { write(text, format_of(style)); }

void Page::picture(const QImage& image) {
  const QString name = QString("picture-%1").arg(image.cacheKey());
  document()->addResource(QTextDocument::ImageResource, name, image);
  QTextImageFormat format;
  format.setName(name);
  format.setWidth(image.deviceIndependentSize().width());
  format.setHeight(image.deviceIndependentSize().height());
  format.setVerticalAlignment(QTextCharFormat::AlignMiddle);
  cursor_.insertImage(format);
}

}  // namespace halfdone::gui
