#pragma once

#include <string>

#include "formats/event.hpp"

namespace halfdone::native {

// Reads failures from what a compiled program prints: panics, failed assertions, uncaught
// exceptions and sanitizer reports. That works the same with no symbols.
class Failures {
 public:
  void take(std::string_view output, TaskId task, StackId stack);
  // A program that gives up in its own words is quoted by its last line.
  void finish(int status);

 private:
  void take_line(std::string_view line);
  void report();

  std::string line_;
  std::string last_line_;
  TaskId task_ = 0;
  StackId stack_ = 0;

  std::string message_;  // of the failure that is being read
  unsigned lines_ = 0;
  bool any_ = false;
};

}  // namespace halfdone::native
