#include "recorder/launch/collector.hpp"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "recorder/launch/executable.hpp"

namespace halfdone {

using probe::Activity;

Ending ending_from(int wait_status) {
  return WIFSIGNALED(wait_status) ? Ending{Ending::How::signalled, WTERMSIG(wait_status)}
                                  : Ending{Ending::How::exited, WEXITSTATUS(wait_status)};
}

std::size_t Collector::drain() {
  while (discovered_ < std::min(memory_.control().processes.load(), probe::kMaxProcesses)) {
    ++discovered_;
    live_.push_back({memory_.map_slot(discovered_), ProcessStream(discovered_), {}});
  }
  std::size_t taken = 0;
  for (auto live = live_.begin(); live != live_.end();) {
    const Process& process = live->stream.process();
    const bool known = process.pid != 0;
    taken += live->stream.drain(*live->slot);
    if (!known && process.pid != 0) {
      live->handle = Descriptor(syscall(SYS_pidfd_open, process.pid, 0));
      if (!process.forked) {
        successors_.emplace(process.parent, process.pid);
      }
    }
    if (process.ending.how == Ending::How::exited) {
      retire(*live);
      live = live_.erase(live);
      continue;
    }
    if (live->stream.is_full()) {
      live->stream.flush(sink_);
    }
    ++live;
  }
  quiet_checks_ = taken > 0 ? 0 : quiet_checks_;
  return taken;
}

bool Collector::is_gone(Live& live) const {
  const Process& process = live.stream.process();
  const auto successor = successors_.find(process.id);
  pollfd ended{live.handle.get(), POLLIN, 0};
  return (successor != successors_.end() && successor->second == process.pid) ||
         (process.pid != 0 && (live.handle ? poll(&ended, 1, 0) > 0 : kill(process.pid, 0) < 0));
}

void Collector::retire(Live& live) {
  live.stream.drain(*live.slot);
  live.stream.flush(sink_);
  const Process& process = live.stream.process();
  reaped_.merge(live.stream.reaped());
  hung_ = hung_ || process.ending.how == Ending::How::hung;
  if (process.pid != 0 && process.ending.how == Ending::How::unknown) {
    unexplained_.push_back({process, live.stream.executing()});
  }
  memory_.discard_slot(process.id);
}

void Collector::tidy() {
  live_.remove_if([&](Live& live) {
    if (is_gone(live)) {
      retire(live);
      return true;
    }
    live.stream.flush(sink_);
    return false;
  });
}

void Collector::declare_hang_if_all_wait() {
  const bool all_wait = std::ranges::none_of(
      live_, [](const Live& live) { return live.slot->activity == Activity::busy; });
  quiet_checks_ = all_wait ? quiet_checks_ + 1 : 0;
  for (const Live& live : live_) {
    Activity stuck = Activity::stuck;
    if (quiet_checks_ >= 2) {
      live.slot->activity.compare_exchange_strong(stuck, Activity::declaredHung);
    }
  }
}

void Collector::kill_all() {
  drain();
  for (const Live& live : live_) {
    syscall(SYS_pidfd_send_signal, live.handle.get(), SIGKILL, nullptr, 0);
  }
}

std::vector<Notice> Collector::finish(int root_pid, const Ending& root_ending) {
  drain();
  memory_.control().abandoned = true;
  for (Live& live : live_) {
    retire(live);
  }
  live_.clear();
  std::vector<Notice> notices;
  for (auto& [process, executing] : unexplained_) {
    const auto status = reaped_.find(process.pid);
    process.ending = !executing.empty()        ? Ending{Ending::How::replaced}
                     : process.pid == root_pid ? root_ending
                     : status != reaped_.end() ? ending_from(status->second)
                                               : Ending{Ending::How::stopped};
    sink_.take(process);
    if (const auto why = executing.empty() ? std::nullopt : why_unfollowed(executing)) {
      notices.push_back(
          {process.pid == root_pid ? NoticeKind::unfollowed : NoticeKind::remark, *why});
    }
  }
  return notices;
}

}  // namespace halfdone
