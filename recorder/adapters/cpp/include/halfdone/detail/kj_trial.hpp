// Runs a trial on KJ.
#pragma once

#include <kj/async.h>

#include <chrono>
#include <memory>
#include <thread>
#include <type_traits>
#include <utility>

#include "halfdone/detail/kj_task.hpp"
#include "halfdone/detail/trial.hpp"

namespace halfdone::detail {

template <typename Factory>
concept PromiseFactory = IsSpecialisationOf<std::invoke_result_t<Factory&>, kj::Promise>::value;

template <typename Factory>
using ValueOf = kj::_::UnwrapPromise<std::invoke_result_t<Factory&>>;

using MakeCall = kj::Function<kj::Promise<Result>()>;

template <typename Factory, typename Judge>
MakeCall judged(Factory& factory, Judge& judge) {
  return [&] {
    if constexpr (std::is_void_v<ValueOf<Factory>>) {
      return factory().then([&] { return judge(); });
    } else {
      return factory().then([&](ValueOf<Factory>&& value) { return judge(kj::mv(value)); });
    }
  };
}

inline kj::Promise<void> make_calls(Trial& trial, MakeCall& make_call) {
  trial.begin_call();
  return kj::evalNow(make_call).then(
      [&](Result&& result) {
        return trial.call_returned(std::move(result)) ? make_calls(trial, make_call)
                                                      : kj::Promise<void>(kj::READY_NOW);
      },
      [&](kj::Exception&& error) {
        return trial.call_raised(describe(error.getDescription()))
                   ? make_calls(trial, make_call)
                   : kj::Promise<void>(kj::mv(error));
      });
}

inline kj::Promise<void> start_trial(Trial& trial, MakeCall make_call) {
  auto task = kj::heap<KjTask>(
      trial.origin(),
      [&trial, make_call = kj::mv(make_call)]() mutable {
        return KjNode::from(make_calls(trial, make_call));
      },
      kj::Function<bool()>([&] { return trial.call_raised("its promise was dropped"); }));
  trial.follow(*task, [&running = *task] { running.cancel(); });
  task->launch();
  return KjNode::to<kj::Promise<void>>(kj::mv(task));
}

inline void run_trial(kj::WaitScope& scope, Trial& trial, MakeCall make_call) {
  kj::Promise<void> done = start_trial(trial, kj::mv(make_call));
  // A wait scope has no timer to wait with.
  while (trial.deadline() && !done.poll(scope)) {
    if (trial.is_overdue()) {
      trial.abandon();
    }
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  done.catch_([](kj::Exception&& /*the trial has it*/) {}).wait(scope);
}

}  // namespace halfdone::detail
