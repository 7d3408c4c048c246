#pragma once

#include <vector>

#include "recorder/probe/threads.hpp"

namespace halfdone::probe {

// What could end a state in which every thread waits.
struct Outlook {
  Nanoseconds deadline = kNever;
  bool outside = false;    // another process, or an alarm
  bool owed = false;       // an outside peer was sent something and has not answered
  bool listening = false;  // a client could connect
  bool children = false;
  bool real_time = false;  // the kernel is still moving bytes, or the probe itself is waiting
};

// Decides how time passes when no thread can run.
class Pace {
 public:
  virtual ~Pace() = default;
  virtual Nanoseconds now() = 0;
  // May return before anything has changed.
  virtual void idle() = 0;
};

enum class Wake : std::uint8_t { ready, timeout, signal };

// Runs threads in turn, each until it waits or yields. No thread ever blocks in the kernel, so the
// scheduler always knows when all of them wait, and for what.
class Scheduler {
 public:
  explicit Scheduler(Pace& pace) : pace_(pace) {}

  Wake park(const Wait& wait);
  void yield();
  // Whether a thread other than the current one could run now.
  bool has_rival();

  // Until it is called with 0, nothing outside the process wakes any thread but this one.
  void favour(ThreadId thread) { favoured_ = thread; }

  // For Pace::idle. `sleep` waits in real time, and returns whether a thread can run.
  bool sleep(Nanoseconds most);
  static Nanoseconds next_deadline();
  Outlook outlook();

 private:
  void wake_due();
  static Thread* next_runnable();

  Pace& pace_;
  ThreadId favoured_ = 0;
  std::vector<pollfd> descriptors_;
};

}  // namespace halfdone::probe
