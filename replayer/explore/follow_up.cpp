// What the runs so far mean for those to come: which aftermaths to try, what to leave out, and how
// a cancel is to be judged.
#include <fmt/core.h>

#include <algorithm>

#include "replayer/analysis/text.hpp"
#include "replayer/explore/explorer.hpp"
#include "replayer/explore/native_plan.hpp"

namespace halfdone {
namespace {

constexpr std::size_t kMostAftermaths = 8;

bool ends_program(const Judgement& judgement) {
  return judgement.outcome.kind == Outcome::Kind::surfaced && !judgement.went_on;
}

bool spans(const CallLife& call, const PlannedInjection& planned) {
  return call.started <= planned.position && planned.position < call.ended;
}

std::string state_left_by(const Judgement& judgement) {
  std::string state = std::to_string(judgement.cleanup_boundaries.size());
  for (const std::string& function : judgement.cut_functions) {
    state += function;
  }
  for (const Effect& effect : judgement.effects) {
    state += fmt::format("{} {}", effect.site, name_of(effect.fate));
  }
  return state;
}

}  // namespace

bool Explorer::is_needless(const Work& work) {
  if (!work.is_history) {
    return !options_.exhaustive && options_.only.empty() && is_dead_end(work);
  }
  if (const TaskHistory* history = history_of(work)) {
    return history->absence.tolerated || is_dead_end(work);
  }
  // Another shard's deadline tells whether a call that it may cut off is to be restarted here.
  return std::ranges::none_of(work.baseline->calls, [&](const CallLife& call) {
    return spans(call, work.planned) && picked_functions_.contains(call.name()) &&
           !handled_functions_.contains(call.name());
  });
}

// Where losing the task only ever ends the program, little or nothing is left to meet a leak.
bool Explorer::is_dead_end(const Work& work) {
  const TaskHistory* history = history_of(work);
  if (history == nullptr || !history->ends_program || history->absence.tolerated) {
    return false;
  }
  const Injection& injection = work.planned.injection;
  const Task& task = work.baseline->task(work.planned.task)->task;
  const bool is_root = task.parent == 0;
  if (!*history->ends_program) {
    return injection.moment == Moment::partial && !task.hasCanceller &&
           (is_root || !work.planned.is_main_cut);
  }
  return injection.moment == Moment::partial || (injection.step != 0 && is_root);
}

Explorer::TaskHistory* Explorer::history_of(const Work& work) {
  return cancels_task(work.planned) ? &histories_[{work.baseline, work.planned.task}] : nullptr;
}

Question Explorer::question_for(const Work& work) {
  const TaskHistory* history = history_of(work);
  const PlannedInjection& planned = work.planned;
  return {planned.injection,
          history != nullptr ? history->absence : Absence{},
          false,
          planned.injection.restart ? nullptr : planned.call,
          planned.trigger.anchor.task,
          planned.position};
}

// Later work is not judged on a guess at what this run would have shown.
void Explorer::note_gap(const Work& work) {
  if (TaskHistory* history = history_of(work)) {
    history->has_gap = true;
  } else if (work.planned.injection.cause == Cause::deadline) {
    for (const CallLife& call : work.baseline->calls) {
      if (spans(call, work.planned) && picked_functions_.contains(call.name())) {
        handled_functions_.insert(call.name());
      }
    }
  }
}

void Explorer::note_history(const Work& work, const Judgement& judgement) {
  if (work.planned.injection.cause == Cause::deadline &&
      judgement.outcome.kind != Outcome::Kind::surfaced) {
    handled_functions_.insert(judgement.cut_functions.begin(), judgement.cut_functions.end());
  }
  if (TaskHistory* history = history_of(work)) {
    history->ends_program = history->ends_program.value_or(true) && ends_program(judgement);
    // A second cancel may end the clean-up that would have raised the first again.
    history->absence.tolerated =
        history->absence.tolerated ||
        (judgement.outcome.kind == Outcome::Kind::passed && work.planned.injection.again == 0);
    if (judgement.is_absent) {
      history->absence.signature = judgement.outcome.signature;
    }
  }
}

void Explorer::follow_up(const Work& work, const Judgement& judgement) {
  const PlannedInjection& planned = work.planned;
  const Outcome& outcome = judgement.outcome;
  if (judgement.stall) {
    follow_stall(work, judgement);
    return;
  }
  note_history(work, judgement);
  const TaskHistory* history = history_of(work);
  if (judgement.kind == Judgement::Kind::clean && outcome.kind == Outcome::Kind::passed &&
      !judgement.cut_functions.empty()) {
    PlannedInjection& kept =
        harmless_.try_emplace(key_of(work.baseline, planned), planned).first->second;
    kept = planned.injection.id < kept.injection.id ? planned : kept;
  }
  if (planned.injection.late || planned.injection.again != 0 ||
      planned.injection.id == options_.only || judgement.kind == Judgement::Kind::harm) {
    return;
  }
  std::vector<Work> aftermaths;
  // The program's own cancel came later and worked, so only a run in which it comes here can tell.
  if (history != nullptr && history->absence.tolerated &&
      judgement.finding.kind == kind::kSwallowedCancel &&
      planned.injection.moment == Moment::ready) {
    aftermaths.push_back({work.baseline, planned.held()});
  }
  if (planned.can_hold) {
    aftermaths.push_back({work.baseline, planned.late()});
  }
  for (const std::uint32_t boundary : judgement.cleanup_boundaries) {
    aftermaths.push_back({work.baseline, planned.again(boundary)});
  }
  const std::size_t most = ends_program(judgement) || outcome.is_bad() ? 0 : kMostAftermaths;
  if (!options_.exhaustive && aftermaths.size() > most) {
    result_.exploration.skipped += aftermaths.size() - most;
    aftermaths.resize(most);
  }
  // Where the cancellation ends the program anyway, one injection stands for all that leave the
  // same state. It is the first by id, whichever ends first.
  if (outcome.kind == Outcome::Kind::surfaced && !options_.exhaustive && options_.only.empty() &&
      !aftermaths.empty()) {
    std::vector<Work>& kept = put_off_[{key_of(work.baseline, planned), state_left_by(judgement)}];
    if (kept.empty() ||
        aftermaths.front().planned.injection.id < kept.front().planned.injection.id) {
      kept.swap(aftermaths);
    }
    result_.exploration.skipped += aftermaths.size();
    return;
  }
  // They go next, so that a budget does not cut off all aftermaths.
  queue_.insert(queue_.begin(), aftermaths.begin(), aftermaths.end());
}

void Explorer::follow_stall(const Work& work, const Judgement& judgement) {
  PlannedInjection planned = work.planned;
  planned.trigger.stall.lasts = judgement.stall->lasted;
  std::vector<PlannedInjection> next = work.behind;
  if (judgement.kind != Judgement::Kind::harm && planned.injection.id != options_.only) {
    std::ranges::move(stall_aftermaths(planned, judgement.stall->is_elsewhere),
                      std::back_inserter(next));
    if (planned.can_hold && !planned.injection.late && !planned.trigger.stall.ready) {
      next.push_back(planned.late());
    }
  }
  // Whatever was let through, the same timeout would end the program again.
  if (!options_.exhaustive && options_.only.empty() &&
      judgement.outcome.kind == Outcome::Kind::surfaced) {
    result_.exploration.skipped += next.size();
    return;
  }
  for (PlannedInjection& one : next | std::views::reverse) {
    queue_.push_front({work.baseline, std::move(one)});
  }
}

Explorer::OperationKey Explorer::key_of(const Timeline* baseline, const PlannedInjection& planned) {
  return {baseline, planned.injection.cause, planned.task, planned.trigger.timer, planned.call};
}

}  // namespace halfdone
