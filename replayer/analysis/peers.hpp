#pragma once

#include <set>
#include <string>

#include "recorder/launch/recorded_run.hpp"

namespace halfdone {

// Whom a run talked to.
struct Peers {
  std::set<std::string> outside;  // addresses that no process of the run had bound
  std::set<std::string> own;      // those that one had
  bool exclusive = false;         // it binds a fixed address, so two runs would collide
};

// Of the whole run, or as one process has them.
Peers find_peers(const RecordedRun& run, ProcessId only = 0);

}  // namespace halfdone
