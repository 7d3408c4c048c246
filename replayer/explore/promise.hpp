#pragma once

#include "replayer/analysis/judge.hpp"

namespace halfdone {

// How far one acknowledgment has been checked.
class PromiseTally {
 public:
  explicit PromiseTally(std::string text) : text_(std::move(text)) {}

  void plan(std::size_t schedules, std::size_t left_out);
  // A judgement, or null if the run told nothing.
  void count(const Judgement* judgement);

  [[nodiscard]] Requirement requirement() const;

 private:
  std::string text_;
  std::size_t planned_ = 0;
  std::size_t left_out_ = 0;
  std::size_t judged_ = 0;
  std::size_t broken_ = 0;
  std::array<std::size_t, 3> by_schedule_{};
};

}  // namespace halfdone
