#include <fmt/core.h>
#include <sys/personality.h>
#include <sys/utsname.h>

#include <algorithm>
#include <iostream>

#include "recorder/launch/executable.hpp"
#include "recorder/launch/recording_file.hpp"
#include "replayer/cli/commands.hpp"
#include "replayer/cli/terminal.hpp"
#include "replayer/runs/runs.hpp"
#include "replayer/runs/sandbox.hpp"

namespace halfdone::cli {
namespace {

bool tell(bool good, std::string_view topic, std::string_view yes, std::string_view no) {
  std::cout << printable(
      fmt::format("{:<4}{:<13}{}\n", good ? "ok" : "no", topic, good ? yes : no));
  return good;
}

// What went wrong when the probe was tried for real, or nothing.
std::string try_recording(const std::vector<std::string>& command, bool wants_tasks) {
  try {
    Launch launch{.command = find_command(command)};
    launch.standard_streams.fill(nowhere());
    RecordedRun run;
    record_baseline(launch, {Detail::calls}, run);
    for (const Notice& notice : run.notices()) {
      if (notice.kind == NoticeKind::unfollowed) {
        return notice.text;
      }
    }
    const bool followed = std::ranges::any_of(run.processes, [&](const auto& entry) {
      return !wants_tasks || entry.second.process.tasks > 0;
    });
    return followed && run.run.ending.is_success() ? "" : "a trial run failed";
  } catch (const std::exception& error) {
    return error.what();
  }
}

bool can_fix_addresses() {
  const int before = personality(0xffffffff);
  const bool done = personality(before | ADDR_NO_RANDOMIZE) >= 0;
  personality(before);
  return done;
}

}  // namespace

int doctor_command(const Options& /*options*/) {
  utsname system{};
  uname(&system);
  const std::string probe_trouble = try_recording({"/bin/sh", "-c", ":"}, false);
  const std::string python_trouble =
      try_recording({"python3", "-c", "import asyncio; asyncio.run(asyncio.sleep(0))"}, true);
  const int landlock = landlock_version();

  const bool records =
      tell(probe_trouble.empty(), "recording",
           fmt::format("the probe works on Linux {}", system.release), probe_trouble);
  tell(python_trouble.empty(), "asyncio", "the tasks of this python3 are followed", python_trouble);
  tell(landlock >= kLandlockWithFiles, "files",
       "Landlock keeps replays and injected runs from changing yours",
       "no Landlock (Linux 5.19): only the probe keeps runs from changing yours");
  tell(landlock >= kLandlockWithPorts, "peers",
       "Landlock keeps injected runs with no server of their own to the baseline's TCP ports",
       "no Landlock for ports (Linux 6.7): only the probe keeps runs to the baseline's peers");
  tell(landlock >= kLandlockWithSignals, "signals",
       "Landlock keeps runs from signalling other processes",
       "no Landlock for signals (Linux 6.12): only the probe keeps runs from sending them");
  tell(has_seccomp(), "other calls",
       "seccomp keeps replays from sockets, and static programs from peers and file modes",
       "no seccomp: a static program in a run can reach peers and change file modes");
  tell(can_fix_addresses(), "addresses", "address randomisation can be turned off",
       "address randomisation stays on: a program that prints or sorts addresses will not replay");
  tell(user_key() == user_key(), "key",
       "your recordings are told from other people's",  // NOLINT(misc-redundant-expression)
       "no key can be kept in ~/.config/halfdone: running a recording will always ask first");
  if (!records) {
    throw std::runtime_error("recording does not work here: " + probe_trouble);
  }
  return 0;
}

}  // namespace halfdone::cli
