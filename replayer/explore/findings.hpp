#pragma once

#include <map>
#include <set>
#include <tuple>

#include "replayer/explore/trial.hpp"

namespace halfdone {

// Gathers the injections that show one bug into one finding, with the simplest as its witness.
class Findings {
 public:
  using Simplicity = std::tuple<bool, bool, int, EventIndex, std::string>;  // less is simpler

  using Symptom = std::tuple<std::uint64_t, std::uint64_t, std::string>;

  struct Found {
    Finding finding;
    const Timeline* baseline;
    PlannedInjection planned;
    Trial witness;
    std::set<std::string> signatures;  // of the outcomes that have been confirmed
    std::map<Symptom, bool> symptoms;  // and whether a leak has explained each
    std::set<std::string> tests;
  };

  [[nodiscard]] std::size_t size() const { return found_.size(); }
  std::vector<Found>& all() { return found_; }

  // One run stands for all that go wrong in the same way, unless a simpler one turns up.
  bool is_news(const PlannedInjection& planned, const Judgement& judgement);
  [[nodiscard]] bool has_hang() const { return !hangs_.empty(); }
  // Whether the same things wait as in a confirmed one.
  bool repeats_hang(const PlannedInjection& planned, const Judgement& judgement);
  // Returns the finding if it is a new one. Only a run that `may_witness` replaces the witness.
  const Finding* add(const Timeline& baseline, const PlannedInjection& planned, Trial trial,
                     Grade grade, bool may_witness);

  // The confirmed first, and none that only repeats an earlier one.
  std::vector<Found> in_order() &&;

 private:
  Found* same_bug(const PlannedInjection& planned, const Judgement& judgement, Grade grade);

  std::vector<Found> found_;
  std::set<std::vector<std::string>> hangs_;
};

}  // namespace halfdone
