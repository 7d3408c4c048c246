// Descriptors and time.
#include "replayer/world/model/model.hpp"

#include <sys/time.h>

namespace halfdone::model {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

// So that a program that polls without waiting still sees its timers and replies come.
constexpr Nanoseconds kCallTakes = 1'000;

}  // namespace

long Model::run(const Syscall& call) {
  pass(kCallTakes);
  const long result = answer(call);
  if (result == kLacking) {
    host_.lacks("the program makes a call that has no model, system call " +
                std::to_string(call.number));
  }
  return result;
}

const std::shared_ptr<File>& Model::shared(int descriptor) {
  std::shared_ptr<File>& file = files_[descriptor];
  return file ? file : file = std::make_shared<File>();
}

long Model::add(std::shared_ptr<File> file) {
  const int descriptor = host_.new_descriptor();
  files_[descriptor] = std::move(file);
  return descriptor;
}

long Model::add_pair(const std::shared_ptr<File>& one, const std::shared_ptr<File>& other,
                     int* numbers) {
  numbers[0] = static_cast<int>(add(one));
  numbers[1] = static_cast<int>(add(other));
  return 0;
}

void Model::close(int descriptor) {
  const auto closed = files_.extract(descriptor);
  File* file = closed ? closed.mapped().get() : nullptr;
  if (file != nullptr && file->other_end() != nullptr &&
      (file->foreign || (file->is_exposed && has_children()))) {
    file->other_end()->foreign = true;
  }
}

void Model::child_started(long pid) {
  children_.insert(pid);
  for (auto& [descriptor, file] : files_) {
    file->is_exposed = true;
  }
}

void Model::pass(Nanoseconds time) {
  now_ += time;
  next_change_ = host_.let_peers_act(now_);
  std::erase_if(timers_, [](const auto& timer) { return timer.expired(); });
  for (const auto& timer : timers_) {
    timer.lock()->keep_time();
    next_change_ = std::min(next_change_, timer.lock()->next_change());
  }
}

long Model::look(std::span<pollfd> entries) {
  long count = 0;
  for (pollfd& entry : entries) {
    const bool is_known = entry.fd >= 0 && !at(entry.fd).foreign;
    entry.revents =
        static_cast<short>(is_known ? at(entry.fd).events() & (entry.events | kUnasked) : 0);
    count += entry.revents != 0 ? 1 : 0;
  }
  return count;
}

long Model::wait(std::span<pollfd> entries, Nanoseconds most) {
  const Nanoseconds end = now_ + most;
  while (look(entries) == 0 && now_ < end) {
    if (std::ranges::any_of(entries, [&](const pollfd& entry) {
          return entry.fd >= 0 && at(entry.fd).is_unsure();
        })) {
      host_.lacks("the program waits for an answer that the recording does not have");
    }
    pass(std::min(end, next_change_) - now_);
    if (now_ >= alarm_.next_change()) {
      host_.lacks("the program waits until its alarm goes off");
    }
  }
  return look(entries);
}

// The alarm is only kept, since a test runner sets one around each test.
long Model::on_alarm(const Syscall& call) {
  if (call.number != SYS_alarm && call.integer(0) != ITIMER_REAL) {
    return kLacking;
  }
  const timespec left = alarm_.setting().it_value;
  if (call.number == SYS_alarm) {
    alarm_.set({.it_value = {call.integer(0), 0}});
    return left.tv_sec;
  }
  if (auto* old = call.pointer<itimerval>(call.number == SYS_getitimer ? 1 : 2)) {
    *old = {.it_value = {left.tv_sec, left.tv_nsec / 1000}};
  }
  if (const auto* setting = call.pointer<itimerval>(1);
      call.number == SYS_setitimer && setting != nullptr) {
    alarm_.set({.it_value = {setting->it_value.tv_sec, setting->it_value.tv_usec * 1000}});
  }
  return 0;
}

}  // namespace halfdone::model
