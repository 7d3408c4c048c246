#include "replayer/cli/run_summary.hpp"

#include <fmt/format.h>

#include "replayer/analysis/outcome.hpp"
#include "replayer/cli/terminal.hpp"

namespace halfdone::cli {

void say_hangs(const RecordedRun& run) {
  for (const auto& [id, process] : run.processes) {
    if (process.process.ending.how == Ending::How::hung) {
      say(fmt::format("{}", fmt::join(describe_hang(Timeline(run, process)), "\n  ")));
    }
  }
}

RecordedRun read_run(const Reader& reader, RunId id) {
  if (reader.cut_short()) {
    say("the recording was cut short, and is read up to its last whole chunk");
  }
  return RecordedRun::read(reader, id);
}

}  // namespace halfdone::cli
