#pragma once

#include "recorder/probe/kernel_backend.hpp"

namespace halfdone::probe {

// Is told what the program is about to do, while the code that does it is on the stack.
class Watcher {
 public:
  virtual ~Watcher() = default;

  virtual void before_transfer(const Transfer& transfer) = 0;
  virtual void before_connect() = 0;
  virtual void before_close(const Resource& resource) = 0;
  virtual void before_clock_reading() = 0;
  virtual void before_output(Buffers buffers) = 0;
  virtual void before_exit(int status) = 0;
};

// Null unless this is a native process of a run with detail.
inline Watcher* watcher = nullptr;

// Hands a transfer to the back end.
inline long carry(const Transfer& transfer) {
  if (watcher != nullptr) [[unlikely]] {
    watcher->before_transfer(transfer);
  }
  return recording != nullptr ? recording->transfer(transfer) : backend->transfer(transfer);
}

}  // namespace halfdone::probe
