#pragma once

#include <list>
#include <map>
#include <vector>

#include "recorder/launch/process_stream.hpp"
#include "recorder/launch/shared_memory.hpp"

namespace halfdone {

Ending ending_from(int wait_status);

// Drains the rings of all the processes of one run into a sink, and works out how each one ended.
class Collector {
 public:
  Collector(const SharedMemory& memory, RunSink& sink) : memory_(memory), sink_(sink) {}

  // Returns how many bytes it took.
  std::size_t drain();
  // Flushes, and lets go of the processes that are gone.
  void tidy();
  // Has the stuck processes end as hung, once nothing in the run could wake them.
  void declare_hang_if_all_wait();
  void kill_all();

  [[nodiscard]] bool has_hung() const { return hung_; }

  // Returns what there is to say about the run as a whole.
  std::vector<Notice> finish(int root_pid, const Ending& root_ending);

 private:
  struct Live {
    SharedMemory::SlotPointer slot;
    ProcessStream stream;
    Descriptor handle;  // a pidfd, since a pid may be reused
  };

  struct Gone {
    Process process;
    std::string executing;
  };

  [[nodiscard]] bool is_gone(Live& live) const;
  void retire(Live& live);

  const SharedMemory& memory_;
  RunSink& sink_;
  ProcessId discovered_ = 0;
  std::list<Live> live_;
  std::vector<Gone> unexplained_;  // gone, but by no exit of their own
  std::map<ProcessId, int> successors_;
  std::map<int, int> reaped_;
  int quiet_checks_ = 0;
  bool hung_ = false;
};

}  // namespace halfdone
