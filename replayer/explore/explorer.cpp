#include "replayer/explore/explorer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "recorder/launch/interrupt.hpp"
#include "replayer/analysis/text.hpp"
#include "replayer/explore/boundaries.hpp"

namespace halfdone {
namespace {

constexpr std::size_t kMostAftermaths = 8;

bool must_stop(const LiveRunner& runner) {
  const auto& stop_at = runner.launch().stop_at;
  return interrupt::received() != 0 || (stop_at && std::chrono::steady_clock::now() > *stop_at);
}

// One deadline that leads to the same harm is one bug, at whichever await it lands.
auto symptom(const PlannedInjection& planned, const Judgement& judgement) {
  const Finding& finding = judgement.finding;
  const std::string harm = judgement.outcome.kind == Outcome::Kind::hung
                               ? finding.harm.back()
                               : judgement.outcome.signature;
  return std::tuple(planned.trigger.task, planned.trigger.timer, finding.kind + harm);
}

}  // namespace

Explorer::Explorer(const RecordedRun& baseline, const ExploreOptions& options) : options_(options) {
  for (const auto& [id, process] : baseline.processes) {
    if (process.process.tasks == 0) {
      continue;
    }
    const Timeline& timeline = timelines_.emplace_back(baseline, process);
    Plan plan = plan_injections(timeline, options.exhaustive);
    result_.exploration.skipped += plan.skipped;
    std::set<std::string, std::less<>> used;
    for (PlannedInjection& planned : plan.injections) {
      used.insert(planned.injection.id.substr(0, planned.injection.id.find('-')));
      queue_.push_back({&timeline, std::move(planned)});
    }
    for (Boundary& boundary : list_boundaries(timeline)) {
      if (used.contains(boundary.id)) {
        result_.exploration.boundaries.push_back(std::move(boundary));
      }
    }
  }
}

Explored Explorer::explore(LiveRunner& runner,
                           const std::function<void(const Progress&)>& show) && {
  for (const Timeline& timeline : timelines_) {
    const auto first = std::ranges::find(queue_, &timeline, &Work::baseline);
    const auto failure = first != queue_.end()
                             ? Examiner(runner, timeline).control_failure(first->planned.thread, {})
                             : std::nullopt;
    if (failure && !must_stop(runner)) {
      return std::move(*this).give_up("the program fails when it is run again with no injection: " +
                                      *failure);
    }
  }
  // Runs that share a server or a port would disturb one another.
  const bool alone = !runner.peers().outside.empty() || runner.peers().exclusive;
  {
    std::vector<std::jthread> helpers;
    for (unsigned job = 1; job < (alone ? 1 : options_.jobs); ++job) {
      helpers.emplace_back([&] { work(runner, show); });
    }
    work(runner, show);
  }
  if (error_) {
    std::rethrow_exception(error_);
  }
  if (!queue_.empty()) {
    result_.exploration.shortfall =
        fmt::format("{} with {} still to try",
                    interrupt::received() != 0 ? "it was interrupted" : "the budget was spent",
                    count_of(queue_.size(), "injection"));
  }
  return std::move(*this).finish();
}

Explored Explorer::give_up(const std::string& why) && {
  for (const Work& work : queue_) {
    result_.exploration.verdicts.push_back({work.planned.injection, Grade::inconclusive, why});
  }
  result_.exploration.shortfall = why;
  return std::move(*this).finish();
}

void Explorer::work(LiveRunner& runner, const std::function<void(const Progress&)>& show) {
  std::unique_lock lock(mutex_);
  while (const std::optional<Work> work = take_work(lock, runner)) {
    TaskHistory* history = history_of(*work);
    const Absence absence = history != nullptr ? history->absence : Absence{};
    const Examiner examiner(runner, *work->baseline);
    try {
      lock.unlock();
      Trial trial = examiner.attempt(work->planned, absence);
      std::optional<std::string> doubt;
      if (trial.judgement && needs_confirming(*work, *trial.judgement)) {
        doubt = examiner.doubt(work->planned, absence, trial);
      }
      lock.lock();
      if (must_stop(runner) && (doubt || !trial.judgement)) {
        queue_.push_front(*work);
      } else {
        record(*work, std::move(trial), doubt);
      }
    } catch (...) {
      if (!lock.owns_lock()) {
        lock.lock();
      }
      error_ = std::current_exception();
    }
    --running_;
    if (history != nullptr) {
      history->busy = false;
    }
    const std::size_t done = result_.exploration.verdicts.size();
    show({done, done + running_ + queue_.size(), found_.size()});
    changed_.notify_all();
  }
  changed_.notify_all();
}

// A cancel is judged by those at the task's earlier boundaries, so until one of those has been
// tolerated they go one at a time. The verdicts are then the same with any number of jobs.
std::optional<Explorer::Work> Explorer::take_work(std::unique_lock<std::mutex>& lock,
                                                  const LiveRunner& runner) {
  while (!error_ && !must_stop(runner) && (!queue_.empty() || running_ > 0)) {
    const auto free = std::ranges::find_if(queue_, [&](const Work& work) {
      const TaskHistory* history = history_of(work);
      return history == nullptr || !history->busy;
    });
    if (free == queue_.end()) {
      changed_.wait(lock);
      continue;
    }
    Work work = std::move(*free);
    queue_.erase(free);
    TaskHistory* history = history_of(work);
    // Where losing the task only ever ends the program, nothing is left to meet a leak.
    const Injection& injection = work.planned.injection;
    const bool first_at_boundary = injection.moment != Moment::partial && injection.step == 0;
    if (history != nullptr && !first_at_boundary &&
        (injection.moment == Moment::partial ||
         work.baseline->task(work.planned.task)->task.parent == 0) &&
        history->ends_program.value_or(false) && !options_.exhaustive) {
      ++result_.exploration.skipped;
      continue;
    }
    if (history != nullptr) {
      history->busy = !history->absence.tolerated;
    }
    ++running_;
    return work;
  }
  return std::nullopt;
}

Explorer::TaskHistory* Explorer::history_of(const Work& work) {
  return work.planned.injection.cause == Cause::cancel
             ? &histories_[{work.baseline, work.planned.task}]
             : nullptr;
}

// One confirmed run stands for all that go wrong in the same way, unless a simpler one turns up.
bool Explorer::needs_confirming(const Work& work, const Judgement& judgement) {
  if (judgement.kind != Judgement::Kind::harm) {
    return false;
  }
  const std::scoped_lock lock(mutex_);
  const Found* known = same_bug(work, judgement, Grade::confirmed);
  return known == nullptr || !known->signatures.contains(judgement.outcome.signature) ||
         simplicity(work.planned, judgement.finding) < known->simplicity;
}

void Explorer::record(const Work& work, Trial trial, const std::optional<std::string>& doubt) {
  if (trial.moot) {
    const std::string remark =
        "the program fails when a transfer is split, even with no cancellation";
    if (trial.fails_when_split && std::ranges::count(result_.remarks, remark) == 0) {
      result_.remarks.push_back(remark);
    }
    return;
  }
  Verdict verdict{work.planned.injection, Grade::inconclusive,
                  doubt.value_or(trial.why_inconclusive)};
  if (trial.judgement && !doubt) {
    const Judgement& judgement = *trial.judgement;
    follow_up(work, judgement);
    verdict.reason = judgement.reason;
    verdict.grade = judgement.kind == Judgement::Kind::harm   ? Grade::confirmed
                    : judgement.kind == Judgement::Kind::leak ? Grade::suspected
                                                              : Grade::clean;
    if (verdict.grade != Grade::clean) {
      add_finding(work, std::move(trial), verdict.grade);
    }
  }
  result_.exploration.verdicts.push_back(std::move(verdict));
}

void Explorer::follow_up(const Work& work, const Judgement& judgement) {
  const PlannedInjection& planned = work.planned;
  const Outcome& outcome = judgement.outcome;
  const bool dead_end = outcome.kind == Outcome::Kind::surfaced && !judgement.went_on;
  if (TaskHistory* history = history_of(work)) {
    history->ends_program = history->ends_program.value_or(true) && dead_end;
    history->absence.tolerated =
        history->absence.tolerated || outcome.kind == Outcome::Kind::passed;
    if (planned.before_start) {
      history->absence.signature = outcome.signature;
    }
  }
  if (planned.injection.late || planned.injection.again != 0 ||
      judgement.kind == Judgement::Kind::harm) {
    return;
  }
  std::vector<Work> aftermaths;
  if (planned.can_hold) {
    aftermaths.push_back({work.baseline, planned.late()});
  }
  for (const std::uint32_t boundary : judgement.cleanup_boundaries) {
    aftermaths.push_back({work.baseline, planned.again(boundary)});
  }
  const std::size_t most = dead_end || outcome.is_bad() ? 0 : kMostAftermaths;
  if (!options_.exhaustive && aftermaths.size() > most) {
    result_.exploration.skipped += aftermaths.size() - most;
    aftermaths.resize(most);
  }
  // They go next, so that a budget does not cut off all aftermaths.
  queue_.insert(queue_.begin(), aftermaths.begin(), aftermaths.end());
}

Explorer::Found* Explorer::same_bug(const Work& work, const Judgement& judgement, Grade grade) {
  const auto found = std::ranges::find_if(found_, [&](const Found& other) {
    return other.finding.grade == grade &&
           (is_same_bug(other.finding, judgement.finding) ||
            other.symptoms.contains(symptom(work.planned, judgement)));
  });
  return found != found_.end() ? &*found : nullptr;
}

// A run that the ledger explains makes a better witness than any that it does not.
Explorer::Simplicity Explorer::simplicity(const PlannedInjection& planned, const Finding& finding) {
  return {finding.leaks.empty(), planned.complexity(), planned.position, planned.injection.id};
}

void Explorer::add_finding(const Work& work, Trial trial, Grade grade) {
  Finding finding = trial.judgement->finding;
  finding.grade = grade;
  finding.injection = work.planned.injection;
  const Simplicity how_simple = simplicity(work.planned, finding);
  Found* known = same_bug(work, *trial.judgement, grade);
  if (known == nullptr) {
    known = &found_.emplace_back(Found{finding, how_simple, std::move(trial.run)});
  } else if (how_simple < known->simplicity) {
    finding.shownBy = std::move(known->finding.shownBy);
    known->finding = finding;
    known->simplicity = how_simple;
    known->witness = std::move(trial.run);
  }
  known->symptoms.insert(symptom(work.planned, *trial.judgement));
  known->signatures.insert(trial.judgement->outcome.signature);
  known->finding.shownBy.push_back(work.planned.injection.id);
}

Explored Explorer::finish() && {
  std::ranges::stable_sort(found_, {}, [](const Found& found) {
    return std::pair(found.finding.grade != Grade::confirmed, found.simplicity);
  });
  for (Found& found : found_) {
    const bool is_confirmed_too =
        found.finding.grade == Grade::suspected &&
        std::ranges::any_of(result_.exploration.findings, [&](const Finding& other) {
          return is_same_bug(other, found.finding);
        });
    if (!is_confirmed_too) {
      result_.witnesses.push_back(std::move(found.witness));
      found.finding.witness = result_.witnesses.size();
      result_.exploration.findings.push_back(std::move(found.finding));
    }
  }
  return std::move(result_);
}

}  // namespace halfdone
