#pragma once

#include "recorder/launch/recorded_run.hpp"

namespace halfdone::cli {

// Says who waits for what in each process of the run that hung.
void say_hangs(const RecordedRun& run);

// Says so if the file was cut short.
Reader open_recording(const std::string& path);

}  // namespace halfdone::cli
