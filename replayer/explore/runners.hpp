#pragma once

#include <functional>
#include <mutex>

#include "recorder/launch/interrupt.hpp"
#include "replayer/runs/live_runner.hpp"
#include "replayer/runs/offline_runner.hpp"

namespace halfdone {

// How injected runs are made. Those that the model cannot finish are made live in any case.
enum class RunStyle : std::uint8_t { forked, replayed, live };

enum class Way : std::uint8_t { offline, live };

// Both ways of running one baseline again, and what limits them.
class Runners {
 public:
  // Why these peers may not be reached, if so. It is asked at most once, when a run needs them.
  using Refusal = std::function<std::optional<std::string>(const Peers&)>;

  Runners(const RecordedRun& baseline, const Launch& launch, RunStyle style, std::string reset,
          Refusal refusal)
      : offline_(baseline, launch, style == RunStyle::forked),
        live_(baseline, launch, {.reset = std::move(reset)}),
        style_(style),
        stop_at_(launch.stop_at),
        refusal_(std::move(refusal)) {}

  RunResult run(Way way, const RunRequest& request) {
    return way == Way::offline ? offline_.run(request) : live_.run(request);
  }

  // Why the process cannot be run that way, if so. Empty where the user chose not to.
  std::optional<std::string> obstacle(Way way, ProcessId process) {
    if (way == Way::offline) {
      return style_ == RunStyle::live ? std::string() : offline_.obstacle(process);
    }
    std::call_once(asked_, [&] { refused_ = refusal_(live_.peers()); });
    return refused_;
  }

  // While it is held, no other thread makes a live run that could disturb this one's.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> take_turn(Way way) {
    return way == Way::live && live_.takes_turns() ? std::unique_lock(turn_)
                                                   : std::unique_lock<std::recursive_mutex>();
  }

  // The time is up, or halfdone is interrupted.
  [[nodiscard]] bool must_stop() const {
    return interrupt::received() != 0 || (stop_at_ && std::chrono::steady_clock::now() > *stop_at_);
  }

 private:
  OfflineRunner offline_;
  LiveRunner live_;
  RunStyle style_;
  std::optional<std::chrono::steady_clock::time_point> stop_at_;
  Refusal refusal_;
  std::once_flag asked_;
  std::optional<std::string> refused_;
  std::recursive_mutex turn_;
};

}  // namespace halfdone
