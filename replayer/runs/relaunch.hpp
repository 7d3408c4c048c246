#pragma once

#include <vector>

#include "recorder/launch/launch.hpp"

// How to start again what a recording holds.
namespace halfdone {

// The process that a replay of this run is about: one with tasks, and of those one that failed.
ProcessId main_process(const RecordedRun& run);

// Those with tasks. A native one must have passed, and beside Python it is taken for a tool.
std::vector<const RecordedProcess*> processes_to_explore(const RecordedRun& run);

// The variables that these processes looked up; the first to do so counts.
std::vector<Variable> variables_of(const std::vector<const RecordedProcess*>& processes);
std::vector<Variable> variables_of(const RecordedRun& run);

// This machine's environment, with those variables as they were.
Environment environment_with(const std::vector<Variable>& variables,
                             Environment environment = own_environment());

// Whether setting it could make a program run code of the setter's choosing.
bool can_load_code(const Variable& variable);

// The recorded command, in its own folder if that is here and else in the current one.
Command command_here(Command recorded);

// Those of this process and all that descend from it.
std::vector<Variable> variables_below(const RecordedRun& run, const RecordedProcess& launched);

// To replay one process alone.
Launch replay_launch(const RecordedRun& run, ProcessId process);

}  // namespace halfdone
