#pragma once

#include <QCoreApplication>
#include <QPointer>
#include <QThreadPool>

#include "gui/models/wording.hpp"

namespace halfdone::gui {

// Runs `work` on another thread. Its result or its error comes back on the window's, unless by then
// `owner` has gone or `stop` is set.
template <typename Work, typename Done, typename Failed>
void in_background(QObject* owner, const Stop& stop, const Work& work, const Done& done,
                   const Failed& failed) {
  QThreadPool::globalInstance()->start([=, guard = QPointer(owner)] {
    const auto deliver = [&](const auto& then) {
      QMetaObject::invokeMethod(
          QCoreApplication::instance(),
          [=] {
            if (guard && !*stop) {
              then();
            }
          },
          Qt::QueuedConnection);
    };
    try {
      deliver([done, result = work()] { done(result); });
    } catch (const std::exception& error) {
      deliver([failed, why = shown(error.what())] { failed(why); });
    }
  });
}

// Stops the work that `stop` belongs to, and makes it ready for the next.
inline Stop renew(Stop& stop) {
  if (stop) {
    *stop = true;
  }
  return stop = std::make_shared<std::atomic<bool>>(false);
}

}  // namespace halfdone::gui
