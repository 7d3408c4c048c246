// Checks a coroutine that parses a line between yields: cancel_check bare|halfdone CHECKS YIELDS
#include <charconv>
#include <coroutine>
#include <cstdint>
#include <exception>
#include <halfdone/coro.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace {

using Lines = std::vector<std::string>;

// The whole scheduler: one coroutine at most waits for its turn.
std::coroutine_handle<> waiting;

bool turn() {
  if (!waiting) {
    return false;
  }
  std::exchange(waiting, nullptr).resume();
  return true;
}

struct Yield : std::suspend_always {
  void await_suspend(std::coroutine_handle<> self) const { waiting = self; }
};

// The bare loop's promise is not Traced, as its author has no use for halfdone.
template <template <typename> class Wrapper>
class Task {
 public:
  struct Promise {
    struct Return : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> self) noexcept {
        return self.promise().caller;
      }
    };

    Task get_return_object() { return Task(std::coroutine_handle<Promise>::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    Return final_suspend() noexcept { return {}; }
    void return_value(std::uint64_t result) { value = result; }
    void unhandled_exception() { std::terminate(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
    std::uint64_t value = 0;
  };
  using promise_type = Wrapper<Promise>;

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Task() {
    if (handle_) {
      waiting = nullptr;
      handle_.destroy();
    }
  }

  void start() { handle_.resume(); }

  bool await_ready() const { return false; }
  std::uint64_t await_resume() const { return handle_.promise().value; }

  std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) {
    handle_.promise().caller = caller;
    return handle_;
  }

 private:
  explicit Task(std::coroutine_handle<Promise> handle) : handle_(handle) {}

  std::coroutine_handle<Promise> handle_;
};

template <template <typename> class Wrapper>
Task<Wrapper> total(const Lines& lines) {
  std::uint64_t sum = 0;
  for (const std::string& line : lines) {
    std::uint64_t number = 0;
    std::from_chars(line.data(), line.data() + line.size(), number);
    sum += number;
    co_await Yield();
  }
  co_return sum;
}

// Returns how many times it yielded.
std::size_t require_total(const Lines& lines, std::uint64_t expected) {
  auto task = total<std::type_identity_t>(lines);
  std::size_t yields = 0;
  for (task.start(); turn();) {
    ++yields;
  }
  if (task.await_resume() != expected) {
    throw std::runtime_error("the total is wrong");
  }
  return yields;
}

void drop_at(std::size_t boundary, bool when_ready, const Lines& lines) {
  auto task = total<std::type_identity_t>(lines);
  task.start();
  for (std::size_t reached = 1; reached < boundary; ++reached) {
    turn();
  }
  if (when_ready) {
    waiting = nullptr;  // a turn, up to where it would resume
  }
}

void check_by_hand(const Lines& lines, std::uint64_t expected) {
  const std::size_t yields = require_total(lines, expected);
  for (std::size_t boundary = 1; boundary <= yields; ++boundary) {
    for (const bool when_ready : {false, true}) {
      drop_at(boundary, when_ready, lines);
      require_total(lines, expected);
    }
  }
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const bool is_bare = std::string_view(argv[1]) == "bare";
  Lines lines(std::stoul(argv[3]));
  std::uint64_t expected = 0;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    lines[at] = std::to_string(at * 7919);
    expected += at * 7919;
  }
  for (std::size_t checks = std::stoul(argv[2]); checks > 0; --checks) {
    if (is_bare) {
      check_by_hand(lines, expected);
    } else {
      halfdone::assert_cancel_safe(turn, [&] { return total<halfdone::Traced>(lines); }, expected);
    }
  }
}
