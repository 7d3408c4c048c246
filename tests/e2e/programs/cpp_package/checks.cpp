// Prints what assert_cancel_safe says of each case, with no test framework and no scheduler. Its
// coroutines start at once, where those of the samples wait to be awaited.
#include <coroutine>
#include <cstdio>
#include <halfdone/contracts.hpp>
#include <halfdone/coro.hpp>
#include <stdexcept>
#include <utility>

namespace {

struct Eager {
  struct Promise {
    struct Return : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> self) noexcept {
        return self.promise().caller;
      }
    };

    Eager get_return_object() { return Eager(std::coroutine_handle<Promise>::from_promise(*this)); }
    std::suspend_never initial_suspend() { return {}; }
    Return final_suspend() noexcept { return {}; }
    void return_value(int result) { value = result; }
    void unhandled_exception() { error = std::current_exception(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
    int value = 0;
    std::exception_ptr error;
  };
  using promise_type = halfdone::Traced<Promise>;

  explicit Eager(std::coroutine_handle<Promise> own) : handle(own) {}
  Eager(const Eager&) = delete;
  ~Eager() { handle.destroy(); }

  auto operator co_await() const {
    struct Awaiter {
      bool await_ready() const { return callee.done(); }
      void await_suspend(std::coroutine_handle<> caller) const { callee.promise().caller = caller; }
      int await_resume() const {
        if (callee.promise().error) {
          std::rethrow_exception(callee.promise().error);
        }
        return callee.promise().value;
      }

      std::coroutine_handle<Promise> callee;
    };
    return Awaiter{handle};
  }

  std::coroutine_handle<Promise> handle;
};

std::coroutine_handle<> waiter;
int balance = 0;
bool signalled = false;

struct Wait : std::suspend_always {
  void await_suspend(std::coroutine_handle<> handle) { waiter = handle; }
};

void wake() {
  signalled = true;
  std::exchange(waiter, nullptr).resume();
}

Eager safe() {
  co_await Wait();  // cancelled: hangs
  co_await Wait();
  co_return 0;
}

Eager borrows() {
  co_await Wait();
  --balance;
  co_await Wait();  // cancelled: pending
  co_return ++balance;
}

Eager misses_signal() {
  const bool was_missed = signalled;
  co_await Wait();  // cancelled: ready
  signalled = false;
  co_return was_missed ? -1 : 0;
}

Eager ignores_stop(std::stop_token stop) {
  co_await Wait();  // cancelled: goes on
  co_return stop.stop_requested() ? -1 : 0;
}

Eager throws() {
  co_await Wait();
  throw std::runtime_error("no stock");
}

void report(const char* name, void (*check)()) {
  signalled = false;
  try {
    check();
    std::printf("%s: passed\n", name);
  } catch (const std::exception& error) {
    std::printf("%s: %s\n", name, error.what());
  }
}

}  // namespace

int main() {
  using halfdone::assert_cancel_safe;
  report("safe", [] { assert_cancel_safe(safe, 0, {.on_pending = wake}); });
  report("wrong", [] { assert_cancel_safe(safe, 1, {.on_pending = wake}); });
  report("pending", [] { assert_cancel_safe(borrows, 0, {.on_pending = wake}); });
  report("ready", [] { assert_cancel_safe(misses_signal, 0, {.on_pending = wake}); });
  report("goes on", [] { assert_cancel_safe(ignores_stop, 0, {.on_pending = wake}); });
  report("throws", [] { assert_cancel_safe(throws, 0, {.on_pending = wake}); });
  report("hangs", [] { assert_cancel_safe(safe, 0); });
  report("hook", [] {
    assert_cancel_safe(safe, 0, {.on_pending = [] { throw std::runtime_error("no hook"); }});
  });
  report("no outlet", [] { halfdone::acknowledgment("Exports::cancel", {}); });
  report("no reason", [] { halfdone::suppress("Client::get", " "); });
}
