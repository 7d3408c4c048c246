#pragma once

#include <atomic>

namespace halfdone::probe {

// True while the probe's own state may be half updated, so that a tick must leave it alone.
inline bool probe_busy = false;

class BusyScope {
 public:
  explicit BusyScope(bool busy = true) : was_(probe_busy) { set(busy); }
  ~BusyScope() { set(was_); }
  BusyScope(const BusyScope&) = delete;
  BusyScope& operator=(const BusyScope&) = delete;

 private:
  static void set(bool busy) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    probe_busy = busy;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  bool was_;
};

// The probe works until the process is gone, long after destructors of globals have run.
template <typename T>
T& immortal() {
  static T* const instance = new T();  // NOLINT(bugprone-dynamic-static-initializers): one thread
  return *instance;
}

}  // namespace halfdone::probe
