#include "recorder/probe/question.hpp"

#include <linux/futex.h>

#include <cerrno>

#include "recorder/probe/session.hpp"
#include "recorder/probe/sys.hpp"

namespace halfdone::probe {

std::string ask(Asking asking, std::string_view fields) {
  Control& control = session::control();
  Question& question = session::slot().question;
  question.text[0] = static_cast<char>(asking);
  question.size = 1 + fields.copy(question.text + 1, sizeof question.text - 1);
  question.answered = 0;
  bool posted = false;
  while (question.answered == 0) {
    if (control.abandoned || sys(SYS_kill, control.supervisor, 0) == -ESRCH) {
      return {};
    }
    std::uint32_t nobody = 0;
    if (!posted && control.asker.compare_exchange_strong(nobody, session::process())) {
      posted = true;
      sys(SYS_futex, &control.asker, FUTEX_WAKE, 1);
    }
    const timespec pause{.tv_nsec = posted ? 100'000'000 : 100'000};
    sys(SYS_futex, &question.answered, FUTEX_WAIT, 0, &pause);
  }
  return {question.text, question.size};
}

}  // namespace halfdone::probe
