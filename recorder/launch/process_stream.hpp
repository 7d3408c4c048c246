#pragma once

#include <map>
#include <string>

#include "recorder/launch/recorded_run.hpp"
#include "recorder/probe/shared.hpp"

namespace halfdone {

// Turns the bytes of one process's ring into events and definitions.
class ProcessStream {
 public:
  explicit ProcessStream(ProcessId id) { process_.id = id; }

  // Returns how many bytes it took.
  std::size_t drain(probe::Slot& slot);
  void flush(RunSink& sink);
  [[nodiscard]] bool is_full() const;

  Process& process() { return process_; }
  // The program that it was executing when it last wrote, if any.
  [[nodiscard]] const std::string& executing() const { return executing_; }
  // Wait statuses of its children, by pid.
  std::map<int, int>& reaped() { return reaped_; }

 private:
  void parse();
  void take_event(const Event& event);
  void take_definition(probe::Definition what, const Event& fields);

  Process process_;
  Process flushed_;
  std::string unparsed_;
  EventList events_;
  EventIndex events_taken_ = 0;
  Definitions definitions_;
  std::string executing_;
  std::map<int, int> reaped_;
};

}  // namespace halfdone
