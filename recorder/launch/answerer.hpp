#pragma once

#include <thread>

#include "recorder/launch/shared_memory.hpp"

namespace halfdone {

// Answers the questions of one run's probes for as long as it lives.
class Answerer {
 public:
  explicit Answerer(const SharedMemory& memory);
  ~Answerer();
  Answerer(const Answerer&) = delete;
  Answerer& operator=(const Answerer&) = delete;

 private:
  void serve() const;

  const SharedMemory& memory_;
  std::jthread thread_;
};

}  // namespace halfdone
