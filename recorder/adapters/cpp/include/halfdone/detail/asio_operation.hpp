// Every operation that an Asio coroutine awaits is started and completed through these.
#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include "halfdone/detail/asio_task.hpp"

namespace halfdone::detail {

// A parked step. Its type is erased so that posting it is compiled once, not for each handler.
class ParkedStep {
 public:
  virtual ~ParkedStep() = default;
  virtual void run() = 0;
};

template <typename Function>
class ParkedFunction final : public ParkedStep {
 public:
  explicit ParkedFunction(Function function) : function_(std::move(function)) {}
  void run() override { function_(); }

 private:
  Function function_;
};

// Asio's post is declared later than this. It is found through the namespace of `Signal`.
template <typename Signal>
struct StepRunner {
  void operator()() const { step->run(); }

  std::unique_ptr<ParkedStep> step;
};

template <typename Asio, typename Executor>
void park_on(const Executor& executor, std::unique_ptr<ParkedStep> step) {
  park([work = typename Asio::template WorkGuard<Executor>(executor), executor,
        step = std::move(step)]() mutable {
    post(executor, StepRunner<typename Asio::Signal>{std::move(step)});
  });
}

// Asio's own handler, which resumes a coroutine, behind a question to halfdone.
template <typename Asio, typename Handler>
class GatedHandler : public Handler {
 public:
  // `from` is a handler, or the thread of execution that one takes over.
  template <typename From>
  GatedHandler(From&& from, AsioTask<Asio>* task)
      : Handler(std::forward<From>(from)), task_(task) {}

  typename Asio::Slot get_cancellation_slot() const noexcept {
    const typename Asio::Slot own = Handler::get_cancellation_slot();
    return task_ != nullptr && own.is_connected() ? task_->operation_slot() : own;
  }

  // Flattened, or GCC no longer inlines Asio's loop as it does without the adapter.
  template <typename... Results>
  [[gnu::flatten]] void operator()(Results&&... results) {
    if (task_ == nullptr || passes_gate<Results...>(results...)) [[likely]] {
      Handler::operator()(std::forward<Results>(results)...);
    }
  }

 private:
  // If it does not, the results are parked with it.
  template <typename... Results>
  [[gnu::cold, gnu::noinline]] bool passes_gate(Results&... results) {
    if (!task_->resume()) {
      park_with<std::decay_t<Results>...>(std::forward<Results>(results)...);
      return false;
    }
    if (task_->awaits_channel()) {
      end_channel_call(results...);
    }
    return true;
  }

  template <typename... Results>
  [[gnu::cold]] void park_with(Results... results) {
    const auto executor = this->get_executor();
    auto step = [self = std::move(*this), ... results = std::move(results)]() mutable {
      self(std::move(results)...);
    };
    park_on<Asio>(executor,
                  std::unique_ptr<ParkedStep>(new ParkedFunction<decltype(step)>(std::move(step))));
  }

  template <typename... Results>
  [[gnu::cold]] void end_channel_call(const Results&... results) {
    Message completion;
    completion.is_error = task_->was_cancelled();  // a guess, for when redirect_error took the code
    completion(results...);
    task_->end_channel_call(completion);
  }

  AsioTask<Asio>* task_;
};

template <typename Asio, typename Start, typename Handler, typename... Arguments>
[[gnu::cold, gnu::noinline]] void start_followed(AsioTask<Asio>& task, Start&& start,
                                                 Handler handler, Arguments&&... arguments) {
  const typename AsioTask<Asio>::Initiation initiation(task, handler.get_cancellation_slot());
  (read_payload(task.outgoing(), arguments), ...);
  std::forward<Start>(start)(GatedHandler<Asio, Handler>(std::move(handler), &task),
                             std::forward<Arguments>(arguments)...);
}

// `Start` is a reference to a deferred operation.
template <typename Asio, typename Start>
struct Gated {
  template <typename Handler>
  void operator()(Handler&& handler) {
    if (auto* task = AsioTask<Asio>::running_with(handler.entry_point())) [[unlikely]] {
      start_followed(*task, std::forward<Start>(start), std::forward<Handler>(handler));
    } else {
      std::forward<Start>(start)(
          GatedHandler<Asio, Handler>(std::forward<Handler>(handler), nullptr));
    }
  }

  Start start;
};

// What use_awaitable makes of a completion signature. This is Asio's own coroutine, except that it
// makes the gated handler at once, which saves moving and destroying another.
template <typename Asio, typename Original>
struct GatedResult : Original {
  template <typename Start, typename Token, typename... Arguments>
  static typename Original::return_type initiate(Start start, Token /*token*/,
                                                 Arguments... arguments) {
    co_await [&](auto* frame) { return begin(frame->detach_thread(), start, arguments...); };
    __builtin_unreachable();  // the handler pops this frame
  }

 private:
  using Handler = typename Original::handler_type;

  // Asio knows such a function by its result type.
  template <typename Thread, typename Start, typename... Arguments>
  static Handler* begin(Thread* thread, Start& start, Arguments&... arguments) {
    if (auto* task = AsioTask<Asio>::running_with(thread->entry_point())) [[unlikely]] {
      start_followed(*task, std::move(start), Handler(thread), std::move(arguments)...);
    } else {
      std::move(start)(GatedHandler<Asio, Handler>(thread, nullptr), std::move(arguments)...);
    }
    return nullptr;
  }
};

}  // namespace halfdone::detail
