// Where the preloaded library starts: it picks the back end that the brief asks for.
#include "recorder/adapters/python/adapter.hpp"
#include "recorder/adapters/survey.hpp"
#include "recorder/probe/clock.hpp"
#include "recorder/probe/dispatch.hpp"
#include "recorder/probe/paths.hpp"
#include "recorder/probe/session.hpp"
#include "recorder/probe/signals.hpp"
#include "replayer/world/live_backend.hpp"
#include "replayer/world/log_backend.hpp"
#include "replayer/world/overlay.hpp"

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

probe::Backend& choose_backend(Brief& brief, const char* invoked_as) {
  if (brief.mode == Mode::replay) {
    if (!claim_log(brief, invoked_as)) {
      return *new FencedBackend(brief);
    }
    auto* replay = new LogBackend(brief);
    if (replay->spins()) {
      probe::signals::tick_every(kSpinCheckPeriod);
    }
    return *replay;
  }
  if (brief.mode == Mode::live) {
    return *new LiveBackend(brief);
  }
  probe::recording = new probe::RecordingBackend();
  return *probe::recording;
}

[[gnu::constructor]] void enter(int /*count*/, char** arguments, char** environment) {
  if (!probe::session::attach(arguments, environment)) {
    return;
  }
  auto& brief = *static_cast<Brief*>(probe::session::replayer_area());
  if (brief.mode != Mode::record) {
    probe::file_view = new Overlay(brief.scratch, brief.touched_names);
    probe::caches_bypass_view = brief.mode == Mode::baseline;
    probe::set_working_directory(
        std::string(probe::file_view->visible_path(probe::working_directory())));
  }
  if (!probe::start_intercepting(choose_backend(brief, arguments[0]))) {
    probe::sys(SYS_exit_group, probe::kFailedStatus);
  }
  probe::begin_survey(brief.detail, {brief.contracts, brief.contracts_size});
  python::attach();
}

}  // namespace
}  // namespace halfdone::world
