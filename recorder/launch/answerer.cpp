#include "recorder/launch/answerer.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <utility>

#include "recorder/symbols/answers.hpp"

namespace halfdone {

Answerer::Answerer(const SharedMemory& memory) : memory_(memory), thread_([this] { serve(); }) {}

Answerer::~Answerer() {
  memory_.control().asker = probe::kMaxProcesses + 1;
  syscall(SYS_futex, &memory_.control().asker, FUTEX_WAKE, 1);
}

void Answerer::serve() const {
  std::atomic<std::uint32_t>& asker = memory_.control().asker;
  std::uint32_t mapped = 0;
  SharedMemory::SlotPointer slot;
  for (std::uint32_t process = 0; (process = asker.exchange(0)) <= probe::kMaxProcesses;) {
    if (process == 0) {
      syscall(SYS_futex, &asker, FUTEX_WAIT, 0, nullptr);
      continue;
    }
    if (std::exchange(mapped, process) != process) {
      slot = memory_.map_slot(process);
    }
    probe::Question& question = slot->question;
    const std::string asked(question.text, std::min(question.size, sizeof question.text));
    question.size = symbols::answer(asked).copy(question.text, sizeof question.text);
    question.answered = 1;
    syscall(SYS_futex, &question.answered, FUTEX_WAKE, 1);
  }
}

}  // namespace halfdone
