// A coroutine type and a scheduler, as a project without a framework has them. The lines that name
// halfdone are all that was added.
#pragma once

#include <coroutine>
#include <deque>
#include <exception>
#include <functional>
#include <halfdone/coro.hpp>
#include <optional>
#include <utility>

// Starts when it is awaited or started, and is cancelled by being destroyed.
template <typename T>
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
    void return_value(T result) { value.emplace(std::move(result)); }
    void unhandled_exception() { error = std::current_exception(); }

    std::coroutine_handle<> caller = std::noop_coroutine();
    std::optional<T> value;
    std::exception_ptr error;
  };
  using promise_type = halfdone::Traced<Promise>;

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Task() {
    if (handle_) {
      handle_.destroy();
    }
  }

  void start() { handle_.resume(); }

  bool await_ready() const { return false; }

  std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) {
    handle_.promise().caller = caller;
    return handle_;
  }

  T await_resume() {
    if (handle_.promise().error) {
      std::rethrow_exception(handle_.promise().error);
    }
    return std::move(*handle_.promise().value);
  }

 private:
  explicit Task(std::coroutine_handle<Promise> handle) : handle_(handle) {}

  std::coroutine_handle<Promise> handle_;
};

class Scheduler {
 public:
  class Yield : public std::suspend_always {
   public:
    explicit Yield(Scheduler& scheduler) : scheduler_(scheduler) {}
    Yield(const Yield&) = delete;
    Yield& operator=(const Yield&) = delete;
    ~Yield() {
      std::erase_if(scheduler_.jobs_, [this](const Job& job) { return job.owner == this; });
    }

    void await_suspend(std::coroutine_handle<> waiter) {
      scheduler_.jobs_.push_back({waiter, this});
    }

   private:
    Scheduler& scheduler_;
  };

  Yield yield() { return Yield(*this); }

  void post(std::function<void()> work) { jobs_.push_back({std::move(work), nullptr}); }

  bool run_one() {
    if (jobs_.empty()) {
      return parked_.resume_one();
    }
    const Job job = std::move(jobs_.front());
    jobs_.pop_front();
    job.work();
    return true;
  }

  void run() {
    while (run_one()) {
    }
  }

 private:
  struct Job {
    std::function<void()> work;
    const Yield* owner;
  };

  std::deque<Job> jobs_;
  halfdone::ParkingLot parked_;
};
