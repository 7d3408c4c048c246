#include "replayer/explore/promise.hpp"

#include <fmt/core.h>

#include "replayer/analysis/text.hpp"

namespace halfdone {

void PromiseTally::plan(std::size_t schedules, std::size_t left_out) {
  planned_ = schedules;
  left_out_ = left_out;
}

void PromiseTally::count(const Judgement* judgement) {
  if (judgement != nullptr) {
    ++judged_;
    ++(judgement->kind == Judgement::Kind::harm
           ? broken_
           : by_schedule_.at(static_cast<std::size_t>(judgement->schedule)));
  }
}

Requirement PromiseTally::requirement() const {
  const auto [acknowledged, waited, never_asked] = by_schedule_;
  Requirement result{text_, Grade::inconclusive};
  if (planned_ == 0) {
    result.schedules =
        "none: with the acknowledgment kept back, no other task published for this job\n"
        "the test must await something between starting the job and acknowledging it";
    return result;
  }
  result.schedules = fmt::format("the worker was parked at {} of {} before a publication", judged_,
                                 count_of(planned_ + left_out_, "boundary"));
  for (const auto& [count, how] :
       {std::pair(acknowledged,
                  "the acknowledgment succeeded meanwhile, and nothing more was published"),
        std::pair(waited, "the acknowledgment waited for the worker, or was refused"),
        std::pair(never_asked, "the program did not ask for the acknowledgment meanwhile"),
        std::pair(broken_, "the job published after the acknowledgment")}) {
    result.schedules += count > 0 ? fmt::format("\nat {}, {}", count, how) : "";
  }
  result.limit =
      "one task is parked at a time, and only at the awaits that this run reached; threads are not";
  result.grade = broken_ > 0                                        ? Grade::confirmed
                 : judged_ == planned_ && acknowledged + waited > 0 ? Grade::clean
                                                                    : Grade::inconclusive;
  return result;
}

}  // namespace halfdone
