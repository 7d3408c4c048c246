// Started by `halfdone gui`, as: halfdone-gui FILE SCREENSHOT SIZE THEME. Any may be empty.
#include <QApplication>
#include <QFile>
#include <QRegularExpression>
#include <QSettings>
#include <QTemporaryDir>
#include <QThreadPool>
#include <iostream>

#include "gui/views/main_window.hpp"
#include "gui/views/theme.hpp"

namespace halfdone::gui {
namespace {

constexpr int kFailed = 2;

int fail(const QString& why) {
  std::cerr << "halfdone: " << why.toStdString() << '\n';
  return kFailed;
}

// Qt aborts where it cannot reach a display.
void exit_if_fatal(QtMsgType type, const QMessageLogContext& /*context*/, const QString& message) {
  if (type == QtFatalMsg) {
    _exit(fail("no window can be opened here; use --screenshot PNG, or halfdone show"));
  }
  if (message.contains("display") || message.contains("xcb-cursor")) {
    fail(message);
  }
}

int take_screenshot(const std::filesystem::path& file, const QString& picture,
                    const QString& size) {
  const auto sides = QRegularExpression(R"(^([1-9]\d{2,3})[xX]([1-9]\d{2,3})$)").match(size);
  if (!sides.hasMatch()) {
    return fail("--size: '" + size + "' is not a size such as 1920x1080, from 100 to 9999 a side");
  }
  if (!picture.endsWith(".png", Qt::CaseInsensitive)) {
    return fail("--screenshot: the name must end in .png");
  }
  // The same picture whatever was remembered, and nothing is remembered of it.
  const QTemporaryDir settings;
  QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, settings.path());
  MainWindow window;
  QString why;
  QObject::connect(&window.session(), &Session::failed, [&](const QString& text) { why = text; });
  window.resize(sides.captured(1).toInt(), sides.captured(2).toInt());
  window.show();
  if (!file.empty()) {
    window.workspace().open(file);
  }
  while (window.session().is_loading()) {
    QApplication::processEvents(QEventLoop::WaitForMoreEvents);
  }
  // Docks, wrapped rows and scroll bars each settle a turn after the one before.
  for (int turns = 0; turns < 4; ++turns) {
    QApplication::processEvents();
  }
  if (!why.isEmpty()) {
    return fail(why);
  }
  return window.grab().save(picture, "PNG") ? 0 : fail("cannot write " + picture);
}

int run(std::span<char*> words) {
  const auto word = [&](std::size_t index) {
    return index < words.size() ? QFile::decodeName(words[index]) : QString();
  };
  // Qt takes the platform from its arguments too, and those are not handed on to the runs.
  std::string platform = "offscreen";
  std::string option = "-platform";
  char* own_words[] = {words[0], option.data(), platform.data(), nullptr};
  int count = word(2).isEmpty() ? 1 : 3;
  qInstallMessageHandler(exit_if_fatal);
  const QApplication application(count, own_words);
  qInstallMessageHandler(word(2).isEmpty() ? nullptr : exit_if_fatal);
  QApplication::setOrganizationName("halfdone");
  QApplication::setApplicationName("gui");
  apply_theme(word(4).isEmpty() && word(2).isEmpty() ? QSettings().value("theme").toString()
                                                     : word(4));
  if (!word(2).isEmpty()) {
    return take_screenshot(words[1], word(2), word(3));
  }
  MainWindow window;
  if (!word(1).isEmpty()) {
    window.workspace().open(words[1]);
  }
  window.show();
  return QApplication::exec();
}

}  // namespace
}  // namespace halfdone::gui

int main(int count, char** words) {
  return halfdone::gui::run({words, static_cast<std::size_t>(count)});
}
