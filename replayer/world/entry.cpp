// Where the preloaded library starts: it picks the back end that the brief asks for.
#include "recorder/adapters/native/sites.hpp"
#include "recorder/adapters/python/adapter.hpp"
#include "recorder/adapters/survey.hpp"
#include "recorder/probe/clock.hpp"
#include "recorder/probe/dispatch.hpp"
#include "recorder/probe/paths.hpp"
#include "recorder/probe/session.hpp"
#include "recorder/probe/signals.hpp"
#include "replayer/world/launchers.hpp"
#include "replayer/world/live_backend.hpp"
#include "replayer/world/native_backend.hpp"
#include "replayer/world/offline_backend.hpp"
#include "replayer/world/overlay.hpp"
#include "replayer/world/unhurried_backend.hpp"

namespace halfdone::world {
namespace {

constexpr Nanoseconds kSpinCheckPeriod = 20 * probe::kMillisecond;

bool claim_log(Brief& brief, const char* invoked_as) {
  const std::string_view wanted = brief.program;
  std::int32_t nobody = 0;
  return (wanted.empty() || (invoked_as != nullptr && wanted == program_name(invoked_as))) &&
         brief.replayed_pid.compare_exchange_strong(nobody,
                                                    static_cast<int>(probe::sys(SYS_getpid)));
}

probe::Backend& choose_backend(Brief& brief, const char* invoked_as, bool is_native) {
  if (brief.mode == Mode::replay) {
    if (!claim_log(brief, invoked_as)) {
      return *new FencedBackend(brief);
    }
    auto* replay = brief.checks_model ? new ShadowedBackend(brief) : new LogBackend(brief);
    if (replay->spins()) {
      probe::signals::tick_every(kSpinCheckPeriod);
    }
    return *replay;
  }
  if (brief.mode == Mode::live || brief.mode == Mode::offline) {
    auto* live = is_native ? new NativeBackend(brief) : new LiveBackend(brief);
    if (brief.mode == Mode::live) {
      return *live;
    }
    return *new OfflineBackend(brief, *live, is_native);
  }
  if (brief.mode == Mode::baseline && is_native) {
    return *new UnhurriedBackend();
  }
  probe::recording = new probe::RecordingBackend();
  return *probe::recording;
}

[[gnu::constructor]] void enter(int /*count*/, char** arguments, char** environment) {
  if (!probe::session::attach(environment)) {
    return;
  }
  auto& brief = *static_cast<Brief*>(probe::session::replayer_area());
  if (brief.mode <= Mode::baseline && step_aside(arguments, environment)) {
    return;
  }
  const native::Traits traits = native::inspect_program();
  const bool is_async = traits.has_runtime || traits.has_adapter;
  if (brief.mode == Mode::baseline && is_async) {
    run_each_test(arguments, environment, traits.harness);
  }
  // A program with a loop of its own that a script starts is more likely a server than the test.
  const auto start = static_cast<probe::Start>(probe::session::lineage());
  const bool is_first = start <= probe::Start::asOneTest;
  const bool is_native = is_async || (traits.polls && is_first);
  probe::session::begin(arguments, environment,
                        (is_native ? probe::kNative : 0) |
                            (is_first && start != probe::Start::command ? probe::kLaunched : 0));
  if (brief.mode != Mode::record) {
    probe::file_view = new Overlay(brief.scratch, brief.touched_names);
    probe::caches_bypass_view = brief.mode == Mode::baseline;
    probe::set_working_directory(
        std::string(probe::file_view->visible_path(probe::working_directory())));
  }
  if (!probe::start_intercepting(choose_backend(brief, arguments[0], is_native))) {
    probe::sys(SYS_exit_group, probe::kFailedStatus);
  }
  probe::begin_survey(brief.detail, {brief.contracts, brief.contracts_size});
  is_native ? native::attach(traits.has_adapter) : python::attach();
}

}  // namespace
}  // namespace halfdone::world
