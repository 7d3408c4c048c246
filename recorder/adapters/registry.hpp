#pragma once

#include <string>

#include "formats/event.hpp"

// What the probe's own adapters need of the tasks and stacks that abi.cpp keeps.
namespace halfdone::probe {

struct StackFacts {
  std::uint64_t site = 0;
  StackId caller = 0;
  // Of its innermost frame.
  std::string file;
  std::uint32_t line = 0;
  std::string function;
  Origin frame_origin = Origin::program;
  // The outermost function that is not the runtime's, or else the outermost.
  std::string root;
  Origin origin = Origin::runtime;  // the least of its frames'
};

// Also of stack 0. It stays valid.
const StackFacts& facts_of(StackId stack);

// `flags` are those of a task's Definition.
TaskId start_task(const char* name, TaskId parent, StackId stack, std::uint16_t flags);
void rename_task(TaskId task, const std::string& name);

}  // namespace halfdone::probe
