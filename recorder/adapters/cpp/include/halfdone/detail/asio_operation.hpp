// Every operation that an Asio coroutine awaits is started and completed through these.
#pragma once

#include <memory>
#include <optional>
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
  GatedHandler(Handler&& handler, AsioTask<Asio>* task)
      : Handler(std::move(handler)), task_(task) {}

  typename Asio::Slot get_cancellation_slot() const noexcept {
    const typename Asio::Slot own = Handler::get_cancellation_slot();
    return task_ != nullptr && own.is_connected() ? task_->operation_slot() : own;
  }

  template <typename... Results>
  void operator()(Results&&... results) {
    if (task_ != nullptr) [[unlikely]] {
      if (!task_->resume()) {
        park_with<std::decay_t<Results>...>(std::forward<Results>(results)...);
        return;
      }
      if (task_->awaits_channel()) {
        end_channel_call(results...);
      }
    }
    Handler::operator()(std::forward<Results>(results)...);
  }

 private:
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

// `Start` is an initiation function, or a reference to a deferred operation.
template <typename Asio, typename Start>
struct Gated {
  template <typename Handler, typename... Arguments>
  void operator()(Handler&& handler, Arguments&&... arguments) {
    AsioTask<Asio>* task = AsioTask<Asio>::running_with(handler.entry_point());
    std::optional<typename AsioTask<Asio>::Initiation> initiation;
    if (task != nullptr) [[unlikely]] {
      initiation.emplace(*task, handler.get_cancellation_slot());
      (read_payload(task->outgoing(), arguments), ...);
    }
    std::forward<Start>(start)(GatedHandler<Asio, Handler>(std::forward<Handler>(handler), task),
                               std::forward<Arguments>(arguments)...);
  }

  Start start;
};

// What use_awaitable makes of a completion signature: Asio's own result, with the start gated.
template <typename Asio, typename Original>
struct GatedResult : Original {
  template <typename Start, typename Token, typename... Arguments>
  static typename Original::return_type initiate(Start&& start, Token&& token,
                                                 Arguments&&... arguments) {
    return Original::initiate(Gated<Asio, std::decay_t<Start>>{std::forward<Start>(start)},
                              std::forward<Token>(token), std::forward<Arguments>(arguments)...);
  }
};

}  // namespace halfdone::detail
