#include "replayer/explore/explorer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "recorder/launch/interrupt.hpp"
#include "replayer/analysis/acknowledgment.hpp"
#include "replayer/analysis/text.hpp"
#include "replayer/explore/boundaries.hpp"
#include "replayer/explore/comparison.hpp"
#include "replayer/explore/hold_plan.hpp"
#include "replayer/explore/merge.hpp"
#include "replayer/explore/targets.hpp"
#include "replayer/runs/relaunch.hpp"

namespace halfdone {

Explorer::Explorer(const RecordedRun& baseline, ExploreOptions options)
    : baseline_(baseline), options_(std::move(options)) {
  for (const RecordedProcess* process : processes_to_explore(baseline)) {
    const Timeline& timeline = timelines_.emplace_back(baseline, *process);
    options_.only.empty() ? enqueue_all(timeline) : enqueue_only(timeline);
  }
  planned_ = queue_.size() + later_.size();
  if (options_.shard.count > 0) {
    keep_own_shard();
  }
  for (const Work& work : later_) {
    if (is_picked(work.planned)) {
      picked_functions_.insert(work.planned.call->name());
    }
  }
}

void Explorer::keep_own_shard() {
  const auto is_foreign = [&](const Work& work) {
    return !options_.shard.has(*work.baseline, work.planned);
  };
  std::erase_if(later_, is_foreign);
  std::erase_if(promises_, [&](const auto& promise) {
    return std::ranges::none_of(later_, [&](const Work& work) {
      return work.planned.injection.cause == Cause::hold &&
             promise.first == std::pair(work.planned.injection.process, work.planned.call->started);
    });
  });
  for (Work& work : queue_) {
    work.is_history = is_foreign(work);
  }
  Exploration& exploration = result_.exploration;
  exploration.skipped = options_.shard.index == 1 ? exploration.skipped : 0;
  exploration.shardCount = options_.shard.count;
  exploration.shards = {options_.shard.index};
}

void Explorer::enqueue_all(const Timeline& timeline) {
  for (const CallLife* call : is_limited_by_op(timeline)
                                  ? std::vector<const CallLife*>()
                                  : acknowledgments_in(timeline, options_.exhaustive)) {
    later_.push_back({&timeline, plan_hold_control(timeline, *call), true});
    promises_.try_emplace({timeline.process().id, call->started},
                          describe_requirement(timeline, *call));
  }
  Plan plan = plan_injections(timeline, options_.exhaustive);
  result_.exploration.skipped += plan.skipped;
  enqueue(timeline, std::move(plan.injections));
}

void Explorer::enqueue_only(const Timeline& timeline) {
  std::vector<PlannedInjection> chosen = plan_at(timeline, options_.only);
  if (const auto first = std::ranges::find_if(chosen, cancels_task); first != chosen.end()) {
    for (PlannedInjection& before : plan_injections(timeline, false).injections) {
      if (cancels_task(before) && before.task == first->task && before.position < first->position) {
        later_.push_back({.baseline = &timeline, .planned = std::move(before), .is_history = true});
      }
    }
  }
  enqueue(timeline, std::move(chosen));
}

void Explorer::enqueue(const Timeline& timeline, std::vector<PlannedInjection> injections) {
  std::unordered_map<const CallLife*, Work*> gates;
  for (PlannedInjection& planned : injections) {
    if (is_picked(planned)) {
      Work*& gate = gates[planned.call];
      gate = gate != nullptr ? gate : &later_.emplace_back(Work{&timeline, planned, true});
      gate->behind.push_back(std::move(planned));
    } else if (!options_.exhaustive && planned.injection.cause == Cause::deadline &&
               planned.trigger.stall.resource != 0 && planned.injection.cut != 0 &&
               !queue_.empty() &&
               boundary_of(queue_.back().planned.injection.id) ==
                   boundary_of(planned.injection.id)) {
      queue_.back().behind.push_back(std::move(planned));
    } else {
      (planned.injection.cause == Cause::deadline ? queue_ : later_)
          .push_back({&timeline, std::move(planned)});
    }
  }
}

Explored Explorer::explore(Runners& runners, std::function<void(const Progress&)> show) && {
  runners_ = &runners;
  show_ = std::move(show);
  for (const Timeline& timeline : timelines_) {
    examiners_.try_emplace(&timeline, runners, baseline_, timeline);
  }
  show_progress();
  {
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < std::min<std::size_t>(options_.jobs, planned_)) {
      helpers.emplace_back([&] { work(); });
    }
    work();
  }
  if (error_) {
    std::rethrow_exception(error_);
  }
  note_shortfall();
  explain_findings();
  return std::move(*this).finish();
}

void Explorer::note_shortfall() {
  const std::vector<Verdict>& verdicts = result_.exploration.verdicts;
  std::string& shortfall = result_.exploration.shortfall;
  if (const std::size_t left = waiting(); left > 0) {
    shortfall =
        fmt::format("{} with {} still to try",
                    interrupt::received() != 0 ? "it was interrupted" : "the budget was spent",
                    count_of(left, "injection"));
  } else if (verdicts.empty()) {
    shortfall = promises_.empty() && options_.shard.count == 0 ? kNoDeadline : "";
  } else if (std::ranges::all_of(verdicts, [&](const Verdict& verdict) {
               return verdict.grade == Grade::inconclusive && !verdict.offline &&
                      verdict.reason == verdicts.front().reason;
             })) {
    shortfall = verdicts.front().reason;
  }
}

void Explorer::show_progress(const Finding* confirmed) const {
  const std::size_t done = result_.exploration.verdicts.size();
  show_({done, done + running_ + waiting(), findings_.size(), confirmed});
}

Shortcuts Explorer::shortcuts() const {
  if (!options_.only.empty()) {
    return 0;
  }
  return probe::kTestRunnersEnd | probe::kFinalization | probe::kOwnerSearch |
         (options_.exhaustive ? 0 : probe::kOtherTests);
}

void Explorer::work() {
  std::unique_lock lock(mutex_);
  while (const std::optional<Work> work = take_work(lock)) {
    try {
      work->is_gate ? open_gate(*work, lock) : examine(*work, lock);
    } catch (...) {
      if (!lock.owns_lock()) {
        lock.lock();
      }
      error_ = std::current_exception();
    }
    --running_;
    if (TaskHistory* history = history_of(*work)) {
      history->busy = false;
    }
    show_progress();
    changed_.notify_all();
  }
  changed_.notify_all();
}

// A cancel is judged by those at the task's earlier boundaries, so until one of those has been
// tolerated they go one at a time. The verdicts are then the same with any number of jobs.
std::optional<Explorer::Work> Explorer::take_work(std::unique_lock<std::mutex>& lock) {
  while (!error_ && !runners_->must_stop() && waiting() + running_ > 0) {
    if (queue_.empty() && running_ == 0) {
      refill();
      continue;
    }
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
    if (is_needless(work)) {
      result_.exploration.skipped += work.is_history ? 0 : 1;
      continue;
    }
    if (TaskHistory* history = history_of(work)) {
      history->busy = !history->absence.tolerated;
    }
    ++running_;
    return work;
  }
  return std::nullopt;
}

void Explorer::refill() {
  for (auto& [state, aftermaths] : std::exchange(put_off_, {})) {
    std::ranges::move(aftermaths, std::back_inserter(queue_));
  }
  if (queue_.empty()) {
    queue_ = std::exchange(later_, {});
    std::erase_if(queue_, [&](const Work& work) {
      return is_picked(work.planned) && handled_functions_.contains(work.planned.call->name());
    });
  }
}

void Explorer::open_gate(const Work& gate, std::unique_lock<std::mutex>& lock) {
  const PlannedInjection& planned = gate.planned;
  const bool holds = planned.injection.cause == Cause::hold;
  lock.unlock();
  const Control control =
      examiners_.at(gate.baseline)
          .control(planned, holds ? planned.trigger : planned.twice(*gate.baseline), shortcuts());
  lock.lock();
  Plan plan;
  if (runners_->must_stop()) {
    queue_.push_front(gate);
  } else if (holds && control.timeline) {
    // Only what is published counts here: the test may well insist that nothing is.
    plan = plan_holds(planned, *control.timeline, *gate.baseline, options_.exhaustive);
    promises_.at({planned.injection.process, planned.call->started})
        .plan(plan.injections.size(), plan.skipped);
  } else if (control.is_unknown) {
    for (const PlannedInjection& behind : gate.behind) {
      result_.exploration.verdicts.push_back(
          {behind.injection, Grade::inconclusive, control.failure.value_or("")});
    }
  } else if (!holds && control.failure) {
    remark(
        fmt::format("{} at {} was not restarted: the program fails if it is simply called twice; "
                    "--op checks it all the same",
                    short_name(planned.call->name()), gate.baseline->site_of(*planned.call)));
  } else {
    plan.injections = gate.behind;
  }
  result_.exploration.skipped += plan.skipped;
  for (PlannedInjection& next : plan.injections | std::views::reverse) {
    queue_.push_front({gate.baseline, std::move(next)});
  }
}

void Explorer::examine(const Work& work, std::unique_lock<std::mutex>& lock) {
  Examiner& examiner = examiners_.at(work.baseline);
  const Question question = question_for(work);
  const auto unlocked = [&](const auto& action) {
    lock.unlock();
    auto result = action();
    lock.lock();
    return result;
  };
  const auto attempt = [&](Shortcuts allowed) {
    return unlocked([&] { return examiner.attempt(work.planned, question, allowed); });
  };
  // A stall need not be waited out to show once more a hang that has been confirmed.
  Trial trial = attempt(shortcuts() |
                        (findings_.has_hang() && options_.only.empty() ? probe::kLongStall : 0));
  if ((trial.taken & probe::kLongStall) != 0 &&
      !(trial.judgement && findings_.repeats_hang(work.planned, *trial.judgement))) {
    trial = attempt(shortcuts());
  }
  if (!trial.judgement && !trial.moot && !runners_->must_stop()) {
    note_gap(work);
  }
  if (work.is_history) {
    if (trial.judgement) {
      note_history(work, *trial.judgement);
    }
    return;
  }
  if (const TaskHistory* history = history_of(work); history != nullptr && history->has_gap &&
                                                     trial.judgement &&
                                                     trial.judgement->rests_on_absence) {
    trial = {.why_inconclusive =
                 "an earlier cancel of this task had no verdict, so it is not known whether the "
                 "program can do without it"};
  }
  const auto is_news = [&](Judgement::Kind kind) {
    return trial.judgement && trial.judgement->kind == kind &&
           findings_.is_news(work.planned, *trial.judgement);
  };
  // A later test may meet the leak, and a witness shows all that the program printed.
  if (is_news(Judgement::Kind::leak) && trial.taken != 0) {
    trial = attempt(0);
  }
  const bool confirms = is_news(Judgement::Kind::harm);
  const std::optional<std::string> doubt =
      confirms ? unlocked([&] { return examiner.doubt(work.planned, question, trial); })
               : std::nullopt;
  if (runners_->must_stop() && (doubt || !trial.judgement)) {
    queue_.push_front(work);
  } else {
    const bool may_witness = confirms || is_news(Judgement::Kind::leak);
    record(work, std::move(trial), doubt, may_witness);
  }
}

void Explorer::record(const Work& work, Trial trial, const std::optional<std::string>& doubt,
                      bool may_witness) {
  const PlannedInjection& planned = work.planned;
  if (trial.moot) {
    if (trial.fails_when_split) {
      remark("the program fails when a transfer is split, even with no cancellation");
    }
    return;
  }
  const Judgement* judgement = trial.judgement && !doubt ? &*trial.judgement : nullptr;
  if (planned.injection.cause == Cause::hold && planned.call != nullptr && options_.only.empty()) {
    promises_.at({planned.injection.process, planned.call->started}).count(judgement);
  }
  Verdict verdict{planned.injection, Grade::inconclusive, doubt.value_or(trial.why_inconclusive),
                  std::move(trial.so_far), trial.run && trial.way == Way::offline};
  if (judgement != nullptr) {
    follow_up(work, *judgement);
    remark(judgement->suppression);
    verdict.reason = judgement->reason;
    verdict.effects = judgement->effects;
    verdict.grade = judgement->kind == Judgement::Kind::harm   ? Grade::confirmed
                    : judgement->kind == Judgement::Kind::leak ? Grade::suspected
                                                               : Grade::clean;
    if (verdict.grade != Grade::clean) {
      const Finding* added =
          findings_.add(*work.baseline, planned, std::move(trial), verdict.grade, may_witness);
      show_progress(verdict.grade == Grade::confirmed ? added : nullptr);
    } else if (!options_.only.empty() &&
               (!simplest_clean_ ||
                planned.injection.id < simplest_clean_->judgement->finding.injection.id)) {
      simplest_clean_ = std::move(trial);
    }
  }
  result_.exploration.verdicts.push_back(std::move(verdict));
}

void Explorer::remark(const std::string& text) {
  std::vector<std::string>& remarks = result_.exploration.remarks;
  const auto place = std::ranges::lower_bound(remarks, text);
  if (!text.empty() && (place == remarks.end() || *place != text)) {
    remarks.insert(place, text);
  }
}

void Explorer::explain_findings() {
  for (Findings::Found& found : findings_.all()) {
    if (interrupt::received() != 0) {
      return;
    }
    if (found.baseline->process().native) {
      continue;
    }
    Trial clean;
    const auto harmless = harmless_.find(key_of(found.baseline, found.planned));
    if (harmless != harmless_.end() && !runners_->must_stop()) {
      clean = examiners_.at(found.baseline)
                  .attempt(harmless->second, question_for({found.baseline, harmless->second}),
                           shortcuts());
    }
    compare_objects(found.finding, examiners_.at(found.baseline), found.witness,
                    clean.judgement ? &clean : nullptr);
  }
}

Explored Explorer::finish() && {
  Exploration& exploration = result_.exploration;
  RunId next = last_run(options_.earlier) + 1;
  const auto keep = [&](std::vector<Finding>& list, Finding finding, Trial& trial) {
    finding.witness = next++;
    result_.new_runs[finding.witness] = std::move(trial.run);
    list.push_back(std::move(finding));
  };
  for (Findings::Found& found : std::move(findings_).in_order()) {
    keep(exploration.findings, std::move(found.finding), found.witness);
  }
  if (exploration.findings.empty() && simplest_clean_) {
    keep(exploration.kept, simplest_clean_->judgement->finding, *simplest_clean_);
  }
  for (const auto& [call, tally] : promises_) {
    exploration.requirements.push_back(tally.requirement());
  }
  exploration.partial = !options_.only.empty();
  result_.shortfall = exploration.shortfall;
  exploration = merge(std::move(options_.earlier), std::move(exploration));
  for (const Timeline& timeline : timelines_) {
    add_boundaries(exploration, timeline);
  }
  return std::move(result_);
}

}  // namespace halfdone
