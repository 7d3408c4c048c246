#include "recorder/probe/scheduler.hpp"

#include <linux/sockios.h>
#include <sys/time.h>

#include <algorithm>
#include <ranges>

#include "recorder/probe/clock.hpp"
#include "recorder/probe/resources.hpp"
#include "recorder/probe/signals.hpp"
#include "recorder/probe/simulation.hpp"
#include "recorder/probe/sys.hpp"

namespace halfdone::probe {
namespace {

auto waiting_threads() {
  return threads::all() | std::views::filter([](const Thread* thread) {
           return thread->state == ThreadState::waiting;
         });
}

void consider(const Resource& resource, Nanoseconds now, Outlook& outlook) {
  outlook.listening |= resource.listening;
  outlook.outside |= resource.outside;
  outlook.owed |= resource.outside && resource.awaiting_reply && resource.masked == 0;
  itimerspec timer{};
  if (resource.type == ResourceType::timer &&
      !failed(on_channels(SYS_timerfd_gettime, resource.descriptor, &timer)) &&
      to_nanoseconds(timer.it_value) > 0) {
    outlook.deadline = std::min(outlook.deadline, now + to_nanoseconds(timer.it_value));
  }
  if (resource.type != ResourceType::poller) {
    return;
  }
  for (const Resource* watched : resources::all()) {
    if (watched != nullptr &&
        std::ranges::count(watched->watches, resource.id, &Watch::poller) > 0) {
      consider(*watched, now, outlook);
    }
  }
}

// Nagle's algorithm and flow control hold bytes back in real time, even on loopback.
bool is_sending(const Resource* resource) {
  int unsent = 0;
  return resource != nullptr && resource->type == ResourceType::stream &&
         !failed(on_channels(SYS_ioctl, resource->descriptor, SIOCOUTQNSD, &unsent)) && unsent > 0;
}

}  // namespace

[[gnu::noinline]] Wake Scheduler::park(const Wait& wait) {
  Thread& thread = threads::current();
  thread.wait = &wait;
  thread.state = ThreadState::waiting;
  yield();
  thread.wait = nullptr;
  if (signals::is_pending_for(thread)) {
    return Wake::signal;
  }
  return wait.deadline != kNever && pace_.now() >= wait.deadline ? Wake::timeout : Wake::ready;
}

[[gnu::noinline]] void Scheduler::yield() {
  if (threads::all().size() > 1) {
    has_rival();
  }
  for (;;) {
    wake_due();
    if (Thread* next = next_runnable()) {
      if (next != &threads::current()) {
        threads::switch_to(*next);
      }
      return;
    }
    pace_.idle();
  }
}

bool Scheduler::has_rival() {
  const Thread* self = &threads::current();
  if (std::ranges::any_of(waiting_threads(), [&](const Thread* thread) {
        return thread != self && (!thread->wait->descriptors.empty() || thread->wait->recheck > 0);
      })) {
    sleep(0);
  }
  wake_due();
  return next_runnable() != self;
}

bool Scheduler::sleep(Nanoseconds most) {
  auto listening = waiting_threads() | std::views::filter([&](const Thread* thread) {
                     return favoured_ == 0 || thread->id == favoured_;
                   });
  descriptors_.clear();
  Nanoseconds recheck = kNever;
  for (const Thread* thread : listening) {
    const Wait& wait = *thread->wait;
    descriptors_.insert(descriptors_.end(), wait.descriptors.begin(), wait.descriptors.end());
    recheck = wait.recheck > 0 ? std::min(recheck, wait.recheck) : recheck;
  }
  signals::idle_timeout = to_timespec(std::clamp<Nanoseconds>(most, 0, recheck));
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (std::ranges::any_of(waiting_threads(),
                          [](const Thread* thread) { return signals::is_pending_for(*thread); })) {
    signals::idle_timeout = {};
  }
  const long ready = on_channels(SYS_ppoll, descriptors_.data(), descriptors_.size(),
                                 &signals::idle_timeout, nullptr);
  // Else two threads that look again would wake each other for ever, and never sleep.
  const bool look_again = most > 0 || threads::current().state == ThreadState::runnable;
  auto answer = descriptors_.begin();
  for (Thread* thread : listening) {
    const auto end = answer + std::ssize(thread->wait->descriptors);
    if ((look_again && thread->wait->recheck > 0) ||
        (ready > 0 &&
         std::any_of(answer, end, [](const pollfd& one) { return one.revents != 0; }))) {
      thread->state = ThreadState::runnable;
    }
    answer = end;
  }
  wake_due();
  return next_runnable() != nullptr;
}

Nanoseconds Scheduler::next_deadline() {
  Nanoseconds deadline = kNever;
  for (const Thread* thread : waiting_threads()) {
    deadline = std::min(deadline, thread->wait->deadline);
  }
  return deadline;
}

Outlook Scheduler::outlook() {
  Outlook outlook{.deadline = next_deadline()};
  for (const Thread* thread : waiting_threads()) {
    const Wait& wait = *thread->wait;
    outlook.real_time |= wait.real_time;
    outlook.children |= wait.target == WaitTarget::child;
    outlook.outside |= wait.recheck > 0 && wait.target != WaitTarget::child;
    for (const pollfd& entry : wait.descriptors) {
      if (const Resource* resource = resources::find(entry.fd)) {
        consider(*resource, pace_.now(), outlook);
      }
    }
  }
  itimerval alarm{};
  on_channels(SYS_getitimer, ITIMER_REAL, &alarm);
  outlook.outside |= alarm.it_value.tv_sec != 0 || alarm.it_value.tv_usec != 0;
  outlook.real_time |= std::ranges::any_of(resources::all(), is_sending);
  return outlook;
}

void Scheduler::wake_due() {
  const Nanoseconds now = next_deadline() == kNever ? 0 : pace_.now();
  for (Thread* thread : waiting_threads()) {
    if (thread->wait->deadline <= now || signals::is_pending_for(*thread)) {
      thread->state = ThreadState::runnable;
    }
  }
}

Thread* Scheduler::next_runnable() {
  const auto& all = threads::all();
  const auto is_runnable = [](const Thread* thread) {
    return thread->state == ThreadState::runnable;
  };
  const auto after = std::ranges::upper_bound(all, threads::current().id, {}, &Thread::id);
  if (const auto later = std::find_if(after, all.end(), is_runnable); later != all.end()) {
    return *later;
  }
  const auto earlier = std::find_if(all.begin(), after, is_runnable);
  return earlier != after ? *earlier : nullptr;
}

}  // namespace halfdone::probe
