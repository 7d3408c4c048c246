// A promise type's wrapper, which tells the coroutine's start, awaits and end to its CoroFrame.
#pragma once

#include <coroutine>
#include <memory>
#include <type_traits>
#include <utility>

#include "halfdone/detail/coro_task.hpp"

namespace halfdone {
namespace detail {

template <typename Awaitable>
decltype(auto) awaiter_of(Awaitable&& awaitable) {
  if constexpr (requires { std::forward<Awaitable>(awaitable).operator co_await(); }) {
    return std::forward<Awaitable>(awaitable).operator co_await();
  } else if constexpr (requires { operator co_await(std::forward<Awaitable>(awaitable)); }) {
    return operator co_await(std::forward<Awaitable>(awaitable));
  } else {
    return static_cast<Awaitable&>(awaitable);
  }
}

// Holds what a co_await would: `Awaitable` is a reference unless the promise's transform made it.
template <typename Promise, typename Awaitable>
class Awaiting {
 public:
  template <typename Make>
  Awaiting(Make make, CoroFrame* frame)
      : frame_(frame),
        awaitable_(make()),
        awaiter_(awaiter_of(std::forward<Awaitable>(awaitable_))) {}
  Awaiting(const Awaiting&) = delete;
  Awaiting& operator=(const Awaiting&) = delete;

  bool await_ready() noexcept(noexcept(awaiter_.await_ready())) { return awaiter_.await_ready(); }

  auto await_suspend(std::coroutine_handle<> caller) noexcept(
      noexcept(awaiter_.await_suspend(typed(caller)))) {
    using Next = decltype(awaiter_.await_suspend(typed(caller)));
    if constexpr (std::is_convertible_v<Next, std::coroutine_handle<>>) {
      if (frame_ != nullptr) [[unlikely]] {
        return transfer(caller);
      }
    }
    return awaiter_.await_suspend(typed(caller));
  }

  decltype(auto) await_resume() noexcept(noexcept(awaiter_.await_resume())) {
    return awaiter_.await_resume();
  }

 protected:
  CoroFrame* frame_;

 private:
  static std::coroutine_handle<Promise> typed(std::coroutine_handle<> handle) noexcept {
    return std::coroutine_handle<Promise>::from_address(handle.address());
  }

  [[gnu::cold]] auto transfer(std::coroutine_handle<> caller) {
    const auto frame = frame_->shared_from_this();  // await_suspend may end the coroutine
    const auto next = awaiter_.await_suspend(typed(caller));
    frame->note_transfer(next);
    return next;
  }

  Awaitable awaitable_;
  decltype(awaiter_of(std::declval<Awaitable>())) awaiter_;
};

// Its own awaiter, which transfers to no other coroutine.
template <typename Awaitable, typename Promise>
concept PlainAwaiter = std::is_reference_v<Awaitable> && !requires(Awaitable awaitable) {
  std::forward<Awaitable>(awaitable).operator co_await();
} && !requires(Awaitable awaitable) {
  operator co_await(std::forward<Awaitable>(awaitable));
} && requires(Awaitable awaiter, std::coroutine_handle<Promise> caller) {
  requires !std::is_convertible_v<decltype(awaiter.await_suspend(caller)), std::coroutine_handle<>>;
};

// Awaiting for one of those, with less to store in the frame at each await.
template <typename Promise, typename Awaiter>
struct Forwarding {
  bool await_ready() { return awaiter.await_ready(); }
  auto await_suspend(std::coroutine_handle<> caller) {
    return awaiter.await_suspend(std::coroutine_handle<Promise>::from_address(caller.address()));
  }
  decltype(auto) await_resume() { return awaiter.await_resume(); }

  Awaiter& awaiter;
};

// A coroutine that starts at once would do so unseen, so it suspends and resumes itself.
template <typename Promise, typename Awaitable>
class Starting : public Awaiting<Promise, Awaitable> {
 public:
  using Base = Awaiting<Promise, Awaitable>;
  using Base::Base;

  bool await_ready() {
    is_eager_ = Base::await_ready();
    return is_eager_ && this->frame_ == nullptr;
  }

  void await_suspend(std::coroutine_handle<> self) {
    using Next = decltype(Base::await_suspend(self));
    if (is_eager_) {
      self.resume();
    } else if constexpr (std::is_void_v<Next>) {
      Base::await_suspend(self);
    } else if constexpr (std::is_same_v<Next, bool>) {
      if (!Base::await_suspend(self)) {
        self.resume();
      }
    } else {
      Base::await_suspend(self).resume();
    }
  }

 private:
  bool is_eager_ = false;
};

}  // namespace detail

// In a coroutine type: `using promise_type = halfdone::Traced<Promise>;`
template <typename Promise>
class Traced : public Promise {
 public:
  using Promise::Promise;

  auto initial_suspend() {
    if (detail::Task::are_followed()) [[unlikely]] {
      follow();
    }
    return detail::Starting<Promise, decltype(Promise::initial_suspend())>(
        [this]() -> decltype(auto) { return Promise::initial_suspend(); }, frame_.get());
  }

  auto final_suspend() noexcept {
    if (frame_) [[unlikely]] {
      frame_->finish();
    }
    return Final(this);
  }

  void unhandled_exception() {
    if (frame_) [[unlikely]] {
      frame_->note_exception();
    }
    Promise::unhandled_exception();
  }

  template <typename Awaited>
  auto await_transform(Awaited&& awaited, const char* file = __builtin_FILE(),
                       std::uint32_t line = __builtin_LINE()) {
    if (frame_) [[unlikely]] {
      frame_->note_await(file, line);
    }
    const auto make = [&]() -> decltype(auto) {
      if constexpr (requires(Promise own) { own.await_transform(std::declval<Awaited>()); }) {
        return Promise::await_transform(std::forward<Awaited>(awaited));
      } else {
        return std::forward<Awaited>(awaited);
      }
    };
    if constexpr (detail::PlainAwaiter<decltype(make()), Promise>) {
      auto&& awaiter = make();
      return detail::Forwarding<Promise, std::remove_reference_t<decltype(awaiter)>>{awaiter};
    } else {
      return detail::Awaiting<Promise, decltype(make())>(make, frame_.get());
    }
  }

  template <typename Yielded>
  auto yield_value(Yielded&& value, const char* file = __builtin_FILE(),
                   std::uint32_t line = __builtin_LINE()) {
    if (frame_) [[unlikely]] {
      frame_->note_await(file, line);
    }
    const auto make = [&]() -> decltype(auto) {
      return Promise::yield_value(std::forward<Yielded>(value));
    };
    return detail::Awaiting<Promise, decltype(make())>(make, nullptr);
  }

 private:
  // The language requires that nothing in a final suspension may throw.
  struct Final : detail::Awaiting<Promise, decltype(std::declval<Promise&>().final_suspend())> {
    explicit Final(Promise* promise) noexcept
        : Final::Awaiting([promise]() -> decltype(auto) { return promise->final_suspend(); },
                          nullptr) {}
  };

  static detail::CoroFrame& frame_at(void* address) {
    return *std::coroutine_handle<Traced>::from_address(address).promise().frame_;
  }

  [[gnu::cold, gnu::noinline]] void follow() {
    frame_ = detail::CoroFrame::make(
        std::coroutine_handle<Traced>::from_promise(*this).address(),
        detail::FrameHeader{[](void* address) { frame_at(address).resume(); },
                            [](void* address) { frame_at(address).destroy(); }});
  }

  std::unique_ptr<detail::CoroFrame, detail::CoroFrame::Release> frame_;
};

}  // namespace halfdone
