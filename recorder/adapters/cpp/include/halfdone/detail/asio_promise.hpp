// The promise types that replace those of Asio's awaitables. They note where each co_await is.
#pragma once

#include <coroutine>
#include <exception>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include "halfdone/detail/asio_operation.hpp"
#include "halfdone/detail/asio_task.hpp"

namespace halfdone::detail {

// An awaitable accepts only a handle to Asio's own promise, which is at the same address.
template <typename Awaitable, typename Frame>
struct CalleeAwaiter {
  bool await_ready() const noexcept { return false; }
  void await_suspend(std::coroutine_handle<> caller) {
    callee.await_suspend(std::coroutine_handle<Frame>::from_address(caller.address()));
  }
  decltype(auto) await_resume() { return callee.await_resume(); }

  Awaitable callee;
};

// Asio's awaiter of a deferred operation, remade around the gated operation.
template <typename Asio, typename Original, typename Operation>
class OperationAwaiter;

template <typename Asio, template <typename, typename, typename> class Original, typename Signature,
          typename Plain, typename Executor, typename Operation>
class OperationAwaiter<Asio, Original<Signature, Plain, Executor>, Operation> {
 public:
  template <typename Frame>
  OperationAwaiter(Operation&& operation, Frame* frame)
      : gated_{std::forward<Operation>(operation)}, awaiter_(std::move(gated_), frame) {}
  OperationAwaiter(const OperationAwaiter&) = delete;
  OperationAwaiter& operator=(const OperationAwaiter&) = delete;

  bool await_ready() const noexcept { return false; }
  void await_suspend(std::coroutine_handle<> caller) { awaiter_.await_suspend(caller); }
  decltype(auto) await_resume() { return awaiter_.await_resume(); }

 private:
  Gated<Asio, Operation&&> gated_;
  Original<Signature, Gated<Asio, Operation&&>, Executor> awaiter_;
};

template <typename Asio, typename T, typename Executor>
class AsioPromise : public Asio::template Frame<T, Executor> {
 public:
  using Frame = typename Asio::template Frame<T, Executor>;

  template <typename Awaited>
  [[gnu::always_inline]] auto await_transform(Awaited&& awaited,
                                              const char* file = __builtin_FILE(),
                                              std::uint32_t line = __builtin_LINE()) {
    if (Task::running != nullptr) [[unlikely]] {
      note_await(file, line);
    }
    return adapt(std::forward<Awaited>(awaited));
  }

 protected:
  template <typename Awaited>
  [[gnu::always_inline]] auto adapt(Awaited&& awaited) {
    using Awaiter = decltype(Frame::await_transform(std::forward<Awaited>(awaited)));
    if constexpr (std::is_same_v<Awaiter, std::decay_t<Awaited>>) {
      return CalleeAwaiter<Awaiter, Frame>{Frame::await_transform(std::forward<Awaited>(awaited))};
    } else if constexpr (Asio::template kAwaitsOperation<Awaiter>) {
      // This only throws if the task is cancelled. It takes nothing from its argument.
      static_cast<void>(Frame::await_transform(static_cast<Awaited&&>(awaited)));
      return OperationAwaiter<Asio, Awaiter, Awaited>(std::forward<Awaited>(awaited), this);
    } else {
      return Frame::await_transform(std::forward<Awaited>(awaited));
    }
  }

 private:
  [[gnu::cold, gnu::noinline]] void note_await(const char* file, std::uint32_t line) {
    if (Task* task = AsioTask<Asio>::running_with(this->attached_thread_->entry_point())) {
      const auto* header = static_cast<const FrameHeader*>(this->coro_.address());
      task->note_await(this->caller_,
                       {reinterpret_cast<const void*>(header->resume), file, line, this});
    }
  }
};

// Of the coroutine that co_spawn puts under the user's. It owns the task.
template <typename Asio, typename Executor>
class EntryPromise : public AsioPromise<Asio, typename Asio::EntryPoint, Executor> {
 public:
  template <typename... Arguments>
  explicit EntryPromise(Arguments&... arguments) {
    auto& handler = std::get<sizeof...(Arguments) - 1>(std::tie(arguments...));
    if constexpr (requires { handler.trial_for_halfdone; }) {
      start(handler.trial_for_halfdone->origin(AsioTask<Asio>::initiator()),
            Asio::slot_of(handler));
      handler.trial_for_halfdone->follow(*task_, [task = std::weak_ptr(task_)] {
        if (const auto alive = task.lock()) {
          alive->cancel();
        }
      });
    } else if (Task::are_followed()) [[unlikely]] {
      // A member of a parallel group, or what another task awaits, is never cancelled on its own.
      constexpr bool kIsInGroup = requires { handler.state_->cancellation_signals_; };
      const Task* whole = AsioTask<Asio>::initiator();
      const typename Asio::Slot slot = Asio::slot_of(handler);
      start({.cancellable = slot.is_connected() && whole == nullptr && !kIsInGroup,
             .whole = whole,
             .supervisor = whole != nullptr ? whole->supervisor() : nullptr},
            slot);
    }
  }

  ~EntryPromise() {
    if (task_ && !task_->has_ended()) [[unlikely]] {
      task_->note_cancel(Canceller::shutdown);
      task_->end(TaskOutcome::cancelled);
    }
  }

  template <typename Awaited>
  auto await_transform(Awaited&& awaited) {
    return this->adapt(std::forward<Awaited>(awaited));
  }

  // The first awaitable that it awaits on its executor is the user's.
  template <typename T>
  auto await_transform(typename Asio::template Awaitable<T, Executor>&& awaited) {
    using Awaiter = decltype(this->adapt(std::move(awaited)));
    EntryPromise* ending = task_ && task_->has_started() && !task_->has_ended() ? this : nullptr;
    const Ending unless_cancelled(ending, /*only_on_error=*/true);
    return BodyAwaiter<Awaiter>{this->adapt(std::move(awaited)), ending};
  }

 private:
  class Ending {
   public:
    Ending(EntryPromise* promise, bool only_on_error)
        : promise_(promise),
          only_on_error_(only_on_error),
          exceptions_(promise != nullptr ? std::uncaught_exceptions() : 0) {}

    ~Ending() {
      if (promise_ == nullptr) {
        return;
      }
      if (std::uncaught_exceptions() > exceptions_) {
        promise_->end_with_error();
      } else if (!only_on_error_) {
        promise_->task_->end(TaskOutcome::returned);
      }
    }

   private:
    EntryPromise* promise_;
    bool only_on_error_;
    int exceptions_;
  };

  template <typename Awaiter>
  struct BodyAwaiter : Awaiter {
    decltype(auto) await_resume() {
      const Ending now(ending, /*only_on_error=*/false);
      return Awaiter::await_resume();
    }

    EntryPromise* ending;
  };

  [[gnu::cold]] void start(Task::Origin origin, typename Asio::Slot slot) {
    origin.key = this;
    task_ = std::make_shared<AsioTask<Asio>>(std::move(origin), slot);
  }

  [[gnu::cold]] void end_with_error() {
    // Asio 1.81 throws out of run() for a task that is cancelled before it has ever suspended.
    if (probe.present && probe.has_injected()) {
      this->attached_thread_->throw_if_cancelled(false);
    }
    task_->end_with_error();
  }

  std::shared_ptr<AsioTask<Asio>> task_;
};

template <typename Asio, typename T, typename Executor>
using PromiseFor = std::conditional_t<std::is_same_v<T, typename Asio::EntryPoint>,
                                      EntryPromise<Asio, Executor>, AsioPromise<Asio, T, Executor>>;

// Asio calls this for each operation that it starts.
template <typename Asio, typename Context, typename Operation>
void operation_created(Context& /*unused*/, Operation& /*unused*/, const char* kind,
                       const void* object, std::uintmax_t descriptor, const char* name) {
  if (Task::running != nullptr) [[unlikely]] {
    AsioTask<Asio>::operation_created(kind, object, descriptor, name);
  }
}

}  // namespace halfdone::detail
