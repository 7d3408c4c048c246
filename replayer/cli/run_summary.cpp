#include "replayer/cli/run_summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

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

Reader open_recording(const std::string& path) {
  Reader reader(path);
  if (reader.cut_short()) {
    say(path + " was cut short, and is read up to its last whole chunk");
  }
  return reader;
}

}  // namespace halfdone::cli
