#include "recorder/launch/executable.hpp"
#include "recorder/launch/interrupt.hpp"
#include "recorder/launch/recording_file.hpp"
#include "replayer/cli/commands.hpp"
#include "replayer/cli/run_summary.hpp"
#include "replayer/cli/terminal.hpp"
#include "replayer/runs/runs.hpp"

namespace halfdone::cli {

int record_command(const Options& options) {
  const Launch launch{.command = find_command(options.command)};
  RecordingFile file(options.output.empty() ? kDefaultRecording : options.output);
  const auto sink = file.sink_for(0);
  RecordedRun summary(RecordedRun::Keep::summary, sink.get());
  interrupt::install();
  const Run run = record(launch, summary);
  say_notices(summary.notices());
  if (summary.processes.empty()) {
    file.discard();
    throw std::runtime_error("nothing was recorded: the probe did not get into the program");
  }
  file.finish();
  if (run.ending.how == Ending::How::hung) {
    say_hangs(RecordedRun::read(Reader(file.path()), 0));
  }
  if (options.output.empty()) {
    say("recorded to " + file.path().string());
  }
  return exit_status(run.ending);
}

}  // namespace halfdone::cli
