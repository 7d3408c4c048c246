// What every adapter's assert_cancel_safe takes and throws.
#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>

namespace halfdone {

struct Options {
  // Called each time that a call suspends, to let it go on.
  std::function<void()> on_pending = nullptr;
  // A call that takes longer has hung.
  std::chrono::milliseconds timeout{5000};
};

class NotCancelSafe : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace halfdone
