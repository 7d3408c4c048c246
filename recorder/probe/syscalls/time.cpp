// Clocks, sleeps and timers.
#include <sys/time.h>
#include <sys/timerfd.h>

#include "recorder/probe/clock.hpp"
#include "recorder/probe/syscalls/families.hpp"

namespace halfdone::probe {
namespace {

long on_clock(const Syscall& call) {
  return program_clock(call.integer(0), call.pointer<timespec>(1));
}

long on_time_of_day(const Syscall& call) {
  timespec now{};
  program_clock(CLOCK_REALTIME, &now);
  if (auto* time = call.pointer<timeval>(0)) {
    *time = {now.tv_sec, now.tv_nsec / 1000};
  }
  if (auto* zone = call.pointer<struct timezone>(1)) {
    *zone = {};
  }
  return 0;
}

long on_time(const Syscall& call) {
  timespec now{};
  program_clock(CLOCK_REALTIME, &now);
  if (auto* time = call.pointer<time_t>(0)) {
    *time = now.tv_sec;
  }
  return now.tv_sec;
}

long sleep_for(clockid_t clock, bool absolute, const timespec* time, timespec* left) {
  if (time == nullptr || !is_valid(*time)) {
    return time == nullptr ? -EFAULT : -EINVAL;
  }
  reset_idle_calls();
  const Nanoseconds asked = to_nanoseconds(*time);
  const bool tells_left = !absolute && left != nullptr;
  const Nanoseconds start = tells_left ? backend->read_clock(CLOCK_MONOTONIC) : 0;
  const long result = backend->wait(WaitTarget::time, absolute ? time_until(clock, *time) : asked);
  if (result == -EINTR && tells_left) {
    *left =
        to_timespec(std::max<Nanoseconds>(start + asked - backend->read_clock(CLOCK_MONOTONIC), 0));
  }
  return result == -EINTR ? result : 0;
}

long on_nanosleep(const Syscall& call) {
  return sleep_for(CLOCK_MONOTONIC, false, call.pointer<timespec>(0), call.pointer<timespec>(1));
}

long on_clock_nanosleep(const Syscall& call) {
  return sleep_for(call.integer(0), (call.args[1] & TIMER_ABSTIME) != 0, call.pointer<timespec>(2),
                   call.pointer<timespec>(3));
}

long on_timerfd_create(const Syscall& call) {
  const long descriptor =
      open_channel(call, ResourceType::timer, (call.args[1] & TFD_CLOEXEC) != 0);
  if (!failed(descriptor)) {
    resources::find(static_cast<int>(descriptor))->clock = call.integer(0);
  }
  return descriptor;
}

// The kernel is given a duration, since the program's clock need not be the kernel's.
long on_timerfd_set(const Syscall& call) {
  Resource* timer = resources::find(call.integer(0));
  if (timer == nullptr || call.args[2] == 0) {
    return timer == nullptr ? -EBADF : -EFAULT;
  }
  itimerspec setting = *call.pointer<itimerspec>(2);
  if ((call.args[1] & TFD_TIMER_ABSTIME) != 0 && to_nanoseconds(setting.it_value) > 0) {
    setting.it_value =
        to_timespec(std::max<Nanoseconds>(time_until(timer->clock, setting.it_value), 1));
  }
  return control(Syscall::of(call.number, call.args[0], 0, &setting, call.args[3]), *timer, 0,
                 output(call, 3, sizeof setting));
}

long on_timerfd_get(const Syscall& call) {
  Resource* timer = resources::find(call.integer(0));
  return timer != nullptr ? control(call, *timer, 0, output(call, 1, sizeof(itimerspec))) : -EBADF;
}

// Timers that raise signals. A replay sets none: the signals are in the log.
template <std::size_t kArgument, std::size_t kSize>
long on_signal_timer(const Syscall& call) {
  return backend->perform({.syscall = call, .outputs = output(call, kArgument, kSize)});
}

long on_timer_create(const Syscall& call) {
  Syscall to_process = call;
  sigevent event{};
  if (call.args[1] != 0) {
    event = *call.pointer<sigevent>(1);
    event.sigev_notify = event.sigev_notify == SIGEV_THREAD_ID ? SIGEV_SIGNAL : event.sigev_notify;
    to_process.args[1] = to_register(&event);
  }
  return on_signal_timer<2, sizeof(int)>(to_process);
}

}  // namespace

Nanoseconds time_until(clockid_t clock, const timespec& deadline) {
  return std::max<Nanoseconds>(to_nanoseconds(deadline) - backend->peek_clock(clock), 0);
}

void add_time_calls(HandlerTable& table) {
  table.set({SYS_clock_gettime}, on_clock);
  table.set({SYS_gettimeofday}, on_time_of_day);
  table.set({SYS_time}, on_time);
  table.set({SYS_nanosleep}, on_nanosleep);
  table.set({SYS_clock_nanosleep}, on_clock_nanosleep);
  table.set({SYS_timerfd_create}, on_timerfd_create);
  table.set({SYS_timerfd_settime}, on_timerfd_set);
  table.set({SYS_timerfd_gettime}, on_timerfd_get);
  table.set({SYS_alarm, SYS_timer_delete, SYS_timer_getoverrun}, on_signal_timer<0, 0>);
  table.set({SYS_getitimer, SYS_timer_gettime}, on_signal_timer<1, sizeof(itimerspec)>);
  table.set({SYS_setitimer}, on_signal_timer<2, sizeof(itimerval)>);
  table.set({SYS_timer_settime}, on_signal_timer<3, sizeof(itimerspec)>);
  table.set({SYS_timer_create}, on_timer_create);
}

}  // namespace halfdone::probe
