#pragma once

#include <filesystem>

#include "recorder/launch/recorded_run.hpp"

// Writes the files that world/log.hpp reads.
namespace halfdone {

// All of a process's inputs, after those of the processes that it was forked from.
void write_replay_log(const std::filesystem::path& path, const RecordedRun& run, ProcessId process);

// What one thread's event loop found ready, read, and took the time to be.
void write_steering_log(const std::filesystem::path& path, const RecordedProcess& process,
                        ThreadId thread);

}  // namespace halfdone
