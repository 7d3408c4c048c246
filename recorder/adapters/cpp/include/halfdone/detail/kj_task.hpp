// A KJ promise as a task. It takes over each wake-up in its chain, and runs that as a step.
#pragma once

#include <kj/async.h>
#include <kj/debug.h>
#include <kj/function.h>

#include <utility>

#include "halfdone/detail/kj_chain.hpp"
#include "halfdone/detail/task.hpp"

namespace halfdone::detail {

class KjTask final : public KjNode, public Task, private KjEvent {
 public:
  using Start = kj::Function<kj::Own<KjNode>()>;

  // Its first step calls `start`. `afresh`, if given, is asked after a cancel whether to again.
  KjTask(Origin origin, Start start, kj::Maybe<kj::Function<bool()>> afresh = nullptr)
      : Task(std::move(origin)), start_(kj::mv(start)), afresh_(kj::mv(afresh)) {}

  // NOLINTNEXTLINE(bugprone-unsafe-to-allow-exceptions): KJ's destructors may throw
  ~KjTask() noexcept(false) {
    if (!has_ended()) {
      note_cancel();
      begin_dropping_step();
      end(TaskOutcome::cancelled);
    }
  }

  void launch() { fire(); }

  void cancel() override {
    if (has_ended()) {
      return;
    }
    note_cancel();
    begin_dropping_step();
    KJ_IF_MAYBE (afresh, afresh_) {
      if ((*afresh)()) {
        start();
        wait();
        return;
      }
    }
    drop([this] { start_ = Start(); });  // before the first step, this is what holds a promise
    end(TaskOutcome::cancelled);
    on_ready_.arm();
  }

  void onReady(KjEvent* event) noexcept override { on_ready_.init(event); }

  // The last step. KJ runs a promise's last continuations only when their result is asked for.
  void get(kj::_::ExceptionOrValue& output) noexcept override {
    if (has_ended()) {
      output.addException(KJ_EXCEPTION(DISCONNECTED, "Operation canceled"));
      return;
    }
    begin_step();
    promise_->get(output);
    KJ_IF_MAYBE (error, kj::runCatchingExceptions([this] { promise_ = nullptr; })) {
      output.addException(kj::mv(*error));
    }
    end(output.exception == nullptr ? TaskOutcome::returned : TaskOutcome::failed);
  }

  void tracePromise(kj::_::TraceBuilder& builder, bool stop_at_next_event) override {
    if (!stop_at_next_event && promise_.get() != nullptr) {
      promise_->tracePromise(builder, false);
    }
  }

 private:
  kj::Maybe<kj::Own<KjEvent>> fire() override {
    release_ = nullptr;
    const Permit permit = ask_to_step();
    if (permit == Permit::parked) {
      wait_for_release();
    } else if (permit == Permit::granted) {
      step();
    }
    return nullptr;
  }

  void traceEvent(kj::_::TraceBuilder& builder) override { on_ready_.traceEvent(builder); }

  void step() {
    if (promise_.get() == nullptr) {
      begin_step();
      start();
      wait();
    } else if (continuation_ != nullptr) {
      begin_step();
      fire_now(*continuation_);
      wait();
    } else {
      on_ready_.arm();
    }
  }

  void start() {
    promise_ = start_();
    promise_->setSelfPointer(&promise_);
  }

  void wait() {
    const KjWait next = innermost_wait(*promise_);
    continuation_ = next.continuation;
    if (continuation_ != nullptr) {
      continuation_->disarm();
    }
    next.awaited->onReady(this);
    forget_awaits();
    for (const void* code : next.code) {
      note_await(nullptr, {.code = code});
    }
    suspend();
  }

  void wait_for_release() {
    auto pair = kj::newPromiseAndCrossThreadFulfiller<void>();
    release_ = KjNode::from(kj::mv(pair.promise));
    release_->onReady(this);
    park([fulfiller = kj::mv(pair.fulfiller)]() mutable { fulfiller->fulfill(); });
  }

  void begin_dropping_step() {
    disarm();
    release_ = nullptr;
    begin_step();
    drop([this] { promise_ = nullptr; });
  }

  Start start_;
  kj::Maybe<kj::Function<bool()>> afresh_;
  kj::Own<KjNode> promise_;
  kj::Own<KjNode> release_;
  KjEvent* continuation_ = nullptr;
  OnReadyEvent on_ready_;
};

[[gnu::cold]] inline kj::Own<KjNode> start_task(KjTask::Start start) {
  const Task* parent = Task::running;
  auto task = kj::heap<KjTask>(
      Task::Origin{.cancellable = true,
                   .supervisor = parent != nullptr ? parent->supervisor() : nullptr},
      kj::mv(start));
  task->launch();
  return kj::Own<KjNode>(kj::mv(task));
}

}  // namespace halfdone::detail
