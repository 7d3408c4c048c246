#pragma once

#include <optional>

#include "replayer/analysis/ledger.hpp"
#include "replayer/analysis/outcome.hpp"

namespace halfdone {

// How the program took the loss of the same task at earlier boundaries.
struct Absence {
  bool tolerated = false;  // it passed without the task, or without more of its work
  std::string signature;   // how it fails when the task never runs at all
};

// What is known of an injection before its run.
struct Question {
  Injection injection;
  Absence absence;
  bool result_is_stable = false;             // the restarted call's, from one run to the next
  const CallLife* acknowledgment = nullptr;  // that a hold checks, in the baseline
  std::uint64_t worker = 0;                  // the lineage of the task that it parks
  EventIndex position = 0;                   // of its boundary in the baseline
};

// The events between which an operation's objects are compared.
struct Moments {
  ProcessId process = 0;
  TaskId task = 0;
  EventIndex began = 0;
  EventIndex over = kNoEvent;
  Span whole;
};

// What one injected run shows, before any control.
struct Judgement {
  enum class Kind : std::uint8_t { clean, leak, harm };

  Kind kind{};
  Outcome outcome;
  std::string reason;
  std::vector<Effect> effects;
  Finding finding;  // with no grade or witness yet, and no kind if it is clean
  Moments moments;
  bool went_on = false;           // as in Operation
  bool is_absent = false;         // the task never ran
  bool rests_on_result = false;   // of the restarted call, being taken to be stable
  bool rests_on_absence = false;  // as the question has it
  bool rests_on_owners = false;   // of a task, of which none was found
  std::optional<Operation::Stall> stall;
  std::vector<std::uint32_t> cleanup_boundaries;
  std::vector<std::string> cut_functions;
  std::string suppression;  // the contract that set a finding aside, for people

  // For a hold.
  enum class Schedule : std::uint8_t { acknowledged, waited, neverAsked };
  Schedule schedule{};
};

// Nothing if the injection did not happen.
std::optional<Judgement> judge(const Timeline& injected, const Ending& command,
                               const Timeline& baseline, const Question& question);

// What the injection has cut off by the end of a run that did not settle.
std::vector<Effect> effects_cut_off(const Timeline& injected, const Timeline& baseline,
                                    const Question& question);

// Makes it clean if a suppression covers one of the calls that these tasks wait in.
void apply_suppressions(Judgement& judgement, const Timeline& run,
                        const std::vector<const Suspension*>& waits);

// Whether two findings are the same bug.
bool is_same_bug(const Finding& one, const Finding& other);

}  // namespace halfdone
