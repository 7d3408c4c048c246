#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <list>
#include <mutex>

#include "replayer/explore/findings.hpp"
#include "replayer/explore/promise.hpp"
#include "replayer/explore/shard.hpp"

namespace halfdone {

inline constexpr std::string_view kNoDeadline =
    "nothing to inject: no timeout of the program's own came while a stream, a pipe, a sleep or a "
    "task was held up\n  Datagrams and files are not held. Other awaits take the halfdone crate or "
    "headers, "
    "and\n  assert_cancel_safe there needs no timeout.";

struct ExploreOptions {
  unsigned jobs = 1;
  bool exhaustive = false;
  std::string only;     // a boundary or an injection, whose run is kept whatever it shows
  Exploration earlier;  // of the same baseline, to add to
  Shard shard;
};

struct Progress {
  std::size_t done = 0;
  std::size_t planned = 0;
  std::size_t findings = 0;
  const Finding* confirmed = nullptr;  // just now
};

struct Explored {
  Exploration exploration;
  std::string shortfall;  // of this sweep, whatever an earlier one covered
  std::map<RunId, std::unique_ptr<RecordedRun>> new_runs;
};

// Tries each planned injection, and the aftermaths that its run shows to be possible. Deadlines go
// first, since they show which calls the test itself is ready to see cancelled.
class Explorer {
 public:
  Explorer(const RecordedRun& baseline, ExploreOptions options);

  [[nodiscard]] const std::list<Timeline>& timelines() const { return timelines_; }
  [[nodiscard]] std::size_t planned() const { return planned_; }  // in all shards

  // Goes on until all are judged, or the runners must stop.
  Explored explore(Runners& runners, std::function<void(const Progress&)> show) &&;

 private:
  struct Work {
    const Timeline* baseline;
    PlannedInjection planned;
    // For a control that comes first: a call made twice, or an acknowledgment kept back.
    bool is_gate = false;
    std::vector<PlannedInjection> behind;  // also the cuts of a transfer that is first held whole
    bool is_history = false;               // run only for what later work needs to know of it
  };

  // What cancelling one task has shown so far.
  struct TaskHistory {
    Absence absence;
    std::optional<bool> ends_program;  // each time, by the cancellation surfacing
    bool has_gap = false;
    bool busy = false;
  };

  // Of one deadline, one restarted call, or one task.
  using OperationKey = std::tuple<const Timeline*, Cause, TaskId, std::uint32_t, const CallLife*>;
  static OperationKey key_of(const Timeline* baseline, const PlannedInjection& planned);

  void enqueue_all(const Timeline& timeline);
  void enqueue_only(const Timeline& timeline);
  void enqueue(const Timeline& timeline, std::vector<PlannedInjection> injections);
  void keep_own_shard();
  void work();
  std::optional<Work> take_work(std::unique_lock<std::mutex>& lock);
  void refill();
  [[nodiscard]] std::size_t waiting() const {
    return queue_.size() + later_.size() + put_off_.size();
  }
  void show_progress(const Finding* confirmed = nullptr) const;
  [[nodiscard]] Shortcuts shortcuts() const;
  void open_gate(const Work& gate, std::unique_lock<std::mutex>& lock);
  void examine(const Work& work, std::unique_lock<std::mutex>& lock);
  void record(const Work& work, Trial trial, const std::optional<std::string>& doubt,
              bool may_witness);
  void remark(const std::string& text);
  void explain_findings();
  void note_shortfall();
  Explored finish() &&;

  // follow_up.cpp
  bool is_needless(const Work& work);
  bool is_dead_end(const Work& work);
  TaskHistory* history_of(const Work& work);
  Question question_for(const Work& work);
  void note_gap(const Work& work);
  void note_history(const Work& work, const Judgement& judgement);
  void follow_up(const Work& work, const Judgement& judgement);
  void follow_stall(const Work& work, const Judgement& judgement);

  const RecordedRun& baseline_;
  ExploreOptions options_;
  std::list<Timeline> timelines_;
  std::size_t planned_ = 0;
  Runners* runners_ = nullptr;
  std::map<const Timeline*, Examiner> examiners_;
  std::function<void(const Progress&)> show_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Work> queue_;
  std::deque<Work> later_;
  std::size_t running_ = 0;
  std::exception_ptr error_;
  std::map<std::pair<const Timeline*, TaskId>, TaskHistory> histories_;
  std::set<std::string> handled_functions_;  // the test goes on once a deadline has cancelled them
  std::set<std::string> picked_functions_;   // in this shard
  std::map<OperationKey, PlannedInjection> harmless_;
  std::map<std::pair<OperationKey, std::string>, std::vector<Work>> put_off_;
  std::map<std::pair<ProcessId, EventIndex>, PromiseTally> promises_;
  Findings findings_;
  std::optional<Trial> simplest_clean_;
  Explored result_;
};

}  // namespace halfdone
