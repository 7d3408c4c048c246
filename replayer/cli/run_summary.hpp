#pragma once

#include "recorder/launch/recorded_run.hpp"

namespace halfdone::cli {

// Says who waits for what in each process of the run that hung.
void say_hangs(const RecordedRun& run);

// Reads one run, and says so if the file was cut short.
RecordedRun read_run(const Reader& reader, RunId id);

}  // namespace halfdone::cli
