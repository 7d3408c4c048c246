#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>

#include "replayer/explore/trial.hpp"

namespace halfdone {

struct ExploreOptions {
  unsigned jobs = 1;
  bool exhaustive = false;
};

struct Progress {
  std::size_t done = 0;
  std::size_t planned = 0;
  std::size_t findings = 0;
};

struct Explored {
  Exploration exploration;
  // One for each finding, in their order.
  std::vector<std::unique_ptr<RecordedRun>> witnesses;
  std::vector<std::string> remarks;
};

// Tries each planned injection, and the aftermaths that its run shows to be possible.
class Explorer {
 public:
  Explorer(const RecordedRun& baseline, const ExploreOptions& options);

  [[nodiscard]] std::size_t planned() const { return queue_.size(); }

  // Goes on until all are judged, the runner's time is up, or halfdone is interrupted.
  Explored explore(LiveRunner& runner, const std::function<void(const Progress&)>& show) &&;
  // Runs nothing, and gives this as the reason for each injection.
  Explored give_up(const std::string& why) &&;

 private:
  struct Work {
    const Timeline* baseline;
    PlannedInjection planned;
  };

  using Simplicity = std::tuple<bool, int, EventIndex, std::string>;  // less is simpler

  struct Found {
    Finding finding;
    Simplicity simplicity;
    std::unique_ptr<RecordedRun> witness;
    std::set<std::string> signatures;  // of the outcomes that have been confirmed
    std::set<std::tuple<std::uint64_t, std::uint32_t, std::string>> symptoms;
  };

  // What cancelling one task has shown so far.
  struct TaskHistory {
    Absence absence;
    std::optional<bool> ends_program;  // each time, by the cancellation surfacing
    bool busy = false;
  };

  void work(LiveRunner& runner, const std::function<void(const Progress&)>& show);
  std::optional<Work> take_work(std::unique_lock<std::mutex>& lock, const LiveRunner& runner);
  TaskHistory* history_of(const Work& work);
  [[nodiscard]] bool needs_confirming(const Work& work, const Judgement& judgement);
  void record(const Work& work, Trial trial, const std::optional<std::string>& doubt);
  void add_finding(const Work& work, Trial trial, Grade grade);
  void follow_up(const Work& work, const Judgement& judgement);
  Found* same_bug(const Work& work, const Judgement& judgement, Grade grade);
  static Simplicity simplicity(const PlannedInjection& planned, const Finding& finding);
  Explored finish() &&;

  ExploreOptions options_;
  std::list<Timeline> timelines_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Work> queue_;
  std::size_t running_ = 0;
  std::exception_ptr error_;
  std::map<std::pair<const Timeline*, TaskId>, TaskHistory> histories_;
  std::vector<Found> found_;
  Explored result_;
};

}  // namespace halfdone
