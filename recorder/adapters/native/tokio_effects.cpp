#include <map>

#include "recorder/adapters/native.h"
#include "recorder/adapters/native/stacks.hpp"
#include "recorder/adapters/native/tokio.hpp"
#include "recorder/adapters/native/tripwires.hpp"
#include "recorder/adapters/registry.hpp"
#include "recorder/probe/busy.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/symbols/native_frames.hpp"

namespace halfdone::native::tokio {

using namespace probe;  // NOLINT(google-build-using-namespace)
using tripwires::call_past;
using tripwires::Word;

namespace {

// How Poll<Result<(), AcquireError>>, Result<(), TryAcquireError> and Poll<()> fill their byte.
constexpr std::uint8_t kAcquired = 0;
constexpr std::uint8_t kStillAcquiring = 2;
constexpr std::uint8_t kTried = 2;
constexpr std::uint8_t kReady = 0;

struct State {
  std::map<Word, CallId> acquiring;  // by the waiter's place inside its future
  std::map<Word, std::string> sorts;
  std::map<Word, std::uint64_t> items;
};

State& state() { return immortal<State>(); }

CallId start(Role role, const std::string& function, StackId stack, Word object) {
  halfdone_declare(static_cast<std::uint8_t>(role), function.c_str(), "", "", "", "");
  return halfdone_native_call(function.c_str(), stack, reinterpret_cast<const void*>(object),
                              nullptr);
}

void end(CallId call, bool succeeded, const char* result = nullptr) {
  halfdone_native_return(
      call, static_cast<std::uint8_t>(succeeded ? CallOutcome::returned : CallOutcome::raised),
      result);
}

// One semaphore is inside each of these, and inside each bounded channel.
CallId start_acquiring(Word semaphore) {
  const StackId stack = here().stack;
  const std::string& function = facts_of(stack).function;
  for (const char* sort : {"Mutex", "RwLock", "Semaphore"}) {
    if (function.find(std::string("::") + sort + "::") != std::string::npos) {
      state().sorts[semaphore] = sort;
      return start(Role::acquires, std::string("tokio::sync::") + sort + "::acquire", stack,
                   semaphore);
    }
  }
  state().sorts.erase(semaphore);
  return 0;
}

Word poll_acquire(Word semaphore, Word context, Word permits, Word waiter, Word queued,
                  Word function) {
  if (!state().acquiring.contains(waiter)) {
    state().acquiring[waiter] = start_acquiring(semaphore);
  }
  const Word result = call_past(function, semaphore, context, permits, waiter, queued);
  if (static_cast<std::uint8_t>(result) != kStillAcquiring) {
    end(state().acquiring.extract(waiter).mapped(), static_cast<std::uint8_t>(result) == kAcquired);
  }
  return result;
}

Word try_acquire(Word semaphore, Word permits, Word /*third*/, Word /*fourth*/, Word /*fifth*/,
                 Word function) {
  const CallId call = start_acquiring(semaphore);
  const Word result = call_past(function, semaphore, permits);
  end(call, static_cast<std::uint8_t>(result) == kTried);
  return result;
}

void on_drop_of_acquire(Word /*function*/, Word future) {
  constexpr Word kSizeOfFuture = 64;
  const auto waiter = state().acquiring.lower_bound(future);
  if (waiter != state().acquiring.end() && waiter->first - future < kSizeOfFuture) {
    end(state().acquiring.extract(waiter).mapped(), false);
  }
}

void on_release(Word /*function*/, Word semaphore) {
  if (const auto sort = state().sorts.find(semaphore); sort != state().sorts.end()) {
    end(start(Role::releases, "tokio::sync::" + sort->second + "::release", here().stack,
              semaphore),
        true);
  }
}

void take(const char* function, const char* noun, Word object) {
  const std::string text = noun + (' ' + std::to_string(++state().items[object]));
  end(start(Role::consumes, function, here().stack, object), true, text.c_str());
}

// A receiver that is dropped empties its channel in the same way.
void on_item(Word /*function*/, Word channel) {
  if (const std::string& caller = facts_of(here().stack).function;
      symbols::holds_any(caller, {"recv", "::poll"})) {
    take(caller.find("oneshot") != std::string::npos ? "tokio::sync::oneshot::recv"
                                                     : "tokio::sync::mpsc::recv",
         "item", channel);
  }
}

Word poll_notified(Word future, Word context, Word /*third*/, Word /*fourth*/, Word /*fifth*/,
                   Word function) {
  const Word result = call_past(function, future, context);
  if (static_cast<std::uint8_t>(result) == kReady) {
    take("tokio::sync::Notify::notified", "notification", 1);
  }
  return result;
}

void on_pause(Word /*function*/, Word /*clock*/) {
  journal::notice(
      NoticeKind::remark,
      "a test pauses tokio's clock, and no deadline can be injected while it is paused");
}

struct Hook {
  std::string_view name;
  tripwires::Observer observer = nullptr;
  tripwires::StandIn stand_in = nullptr;
};

// An optimiser may change the arguments of what is private to a crate, so only a build that has
// left this function whole is trusted.
constexpr std::string_view kSignOfPlainBuild = "tokio::sync::batch_semaphore::Acquire::project";

constexpr Hook kHooks[] = {
    {"tokio::sync::batch_semaphore::Semaphore::poll_acquire", nullptr, poll_acquire},
    {"tokio::sync::batch_semaphore::Semaphore::try_acquire", nullptr, try_acquire},
    {"tokio::sync::batch_semaphore::Acquire::drop", on_drop_of_acquire},
    {"tokio::sync::batch_semaphore::Semaphore::release", on_release},
    {"tokio::sync::mpsc::bounded::Semaphore::add_permit", on_item},
    {"tokio::sync::mpsc::unbounded::Semaphore::add_permit", on_item},
    {"tokio::sync::oneshot::Inner::consume_value", on_item},
    {"tokio::time::clock::Clock::pause", on_pause},
    {"tokio::sync::notify::Notified::poll", nullptr, poll_notified}};

}  // namespace

void watch_effects() {
  std::vector<std::string_view> names{kSignOfPlainBuild};
  std::ranges::transform(kHooks, std::back_inserter(names), &Hook::name);
  const std::vector<Function> found = find_functions(names);
  const bool is_plain = std::ranges::count(found, kSignOfPlainBuild, &Function::name) > 0;
  for (const Function& function : found) {
    const Hook* hook = std::ranges::find(kHooks, function.name, &Hook::name);
    const bool of_semaphore = function.name.find("batch_semaphore") != std::string::npos;
    if (hook != std::end(kHooks) && (is_plain || !of_semaphore)) {
      hook->observer != nullptr ? tripwires::observe(function.address, hook->observer)
                                : tripwires::replace(function.address, hook->stand_in);
    }
  }
}

}  // namespace halfdone::native::tokio
