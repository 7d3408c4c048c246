#include "replayer/analysis/stall.hpp"

#include <ranges>

#include "recorder/symbols/native_frames.hpp"

namespace halfdone {
namespace {

template <typename Predicate>
bool any_frame(const Timeline& run, StackId stack, Predicate is_it) {
  return std::ranges::any_of(run.frames(stack), is_it);
}

bool is_raced(const Timeline& run, StackId stack) {
  return any_frame(run, stack, [](const Frame& frame) { return symbols::is_race(frame.function); });
}

class StallReader {
 public:
  StallReader(const Timeline& run, EventIndex at, const TaskLife& held, bool was_cut)
      : run_(run), at_(at), held_(held), was_cut_(was_cut) {
    const Event injection = run.events()[at];
    injection.data.copy(reinterpret_cast<char*>(&stalled_), sizeof stalled_);
    operation_.stall = Operation::Stall{.lasted = injection.value};
    operation_.landed = at;
    operation_.anchor =
        held.task.inferred ? wait_of(held, stalled_.stack) : &held.suspension_by(at);
    for (EventIndex next = at; next < run.events().size() && reactor_ == nullptr; ++next) {
      const Event event = run.events()[next];
      if (event.kind == EventKind::site || event.kind == EventKind::resume) {
        reactor_ = run.task(event.subject);
      }
    }
    reactor_ = reactor_ != nullptr ? reactor_ : &held;
  }

  Operation read(const Timeline& baseline, EventIndex position) && {
    const StackId stack = operation_.anchor->stack;
    const Suspension* landing = find_landing();
    operation_.stall->is_elsewhere = landing == nullptr || landing->task != held_.task.id;
    operation_.stall->reactor = reactor_->task.id;
    operation_.began = at_;
    if (landing == nullptr) {
      return std::move(operation_);
    }
    operation_.landing = {landing};
    operation_.tasks = {landing->task, is_driven() ? held_.task.id : landing->task};
    operation_.deadline = latest_timer(landing->task);
    if (operation_.deadline == nullptr && !is_rust(stack)) {
      operation_.deadline = latest_timer(0);
    }
    operation_.began = operation_.deadline != nullptr ? operation_.deadline->set : last_round();
    operation_.began = std::min(operation_.began, unanswered_request());
    operation_.closes = has_closed();
    operation_.over = find_over(*run_.task(landing->task));
    operation_.whole = find_whole(baseline, position);
    return std::move(operation_);
  }

 private:
  [[nodiscard]] bool is_rust(StackId stack) const {
    return any_frame(run_, stack, [](const Frame& frame) { return frame.file.ends_with(".rs"); });
  }

  // A library's own task may do the I/O for others, as a connection's does.
  [[nodiscard]] bool is_driven() const {
    const StackId stack = operation_.anchor->stack;
    return stalled_.resource != 0 && is_rust(stack) &&
           run_.own_frame(stack)->origin != Origin::program;
  }

  // An inferred task has no waits of its own.
  Suspension* wait_of(const TaskLife& task, StackId stack, EventIndex resumed = 0) {
    return operation_.inferred_waits
        .emplace_back(std::make_unique<Suspension>(
            Suspension{at_, resumed != 0 ? resumed : at_, task.task.id, stack}))
        .get();
  }

  // Of this task, or with 0 of any. A sleep inside a race is work, and no deadline.
  [[nodiscard]] const TimerLife* latest_timer(TaskId owner) const {
    const TimerLife* latest = nullptr;
    for (const auto& [id, timer] : run_.timers) {
      if (timer.set < at_ && (owner == 0 || timer.owner == owner) && id != stalled_.sleep &&
          !(timer.sleep && is_raced(run_, run_.stack_of_work(timer.owner, timer.set)))) {
        latest = &timer;
      }
    }
    return latest;
  }

  const Suspension* find_landing() {
    const Suspension* held = operation_.anchor;
    const auto is_asked = [&](const CancelRequest& request) {
      return request.at > at_ && request.task == held->task &&
             request.canceller != Canceller::shutdown && request.at < held->resumed;
    };
    operation_.stall->was_aborted = std::ranges::any_of(run_.cancel_requests, is_asked);
    if (operation_.stall->was_aborted || (reactor_ == &held_ && is_raced(run_, held->stack))) {
      return held;
    }
    if (const Suspension& wait = reactor_->suspension_by(at_);
        reactor_ != &held_ && is_raced(run_, wait.stack)) {
      return &wait;
    }
    const TimerLife* timer =
        latest_timer(is_driven() && reactor_ == &held_ ? 0 : reactor_->task.id);
    if (timer != nullptr && timer->owner != held_.task.id && (is_driven() || !timer->sleep) &&
        run_.task(timer->owner) != nullptr && run_.task(timer->owner)->task.inferred) {
      return wait_of(*run_.task(timer->owner), run_.stack_of_work(timer->owner, timer->set));
    }
    // C++ leaves no race on the stack. A failure that comes before the resource is next touched has
    // then only noticed the time.
    if (!is_rust(held->stack) && stalled_.resource != 0) {
      // A coroutine that has resumed is no longer waiting. Callbacks all look like one task.
      const Stack* innermost = run_.stack(held->stack);
      if (reactor_ == &held_ && innermost != nullptr && innermost->caller == 0 && !is_nameless()) {
        return wait_of(held_, held->stack);
      }
      return is_nameless() || !goes_on_as_it_was() ? wait_of(held_, held->stack, next_touch())
                                                   : nullptr;
    }
    return nullptr;
  }

  [[nodiscard]] bool is_nameless() const {
    return !any_frame(run_, operation_.anchor->stack,
                      [](const Frame& frame) { return frame.line != 0; });
  }

  // Whether the next that is done with the resource is the rest of the same transfer.
  [[nodiscard]] bool goes_on_as_it_was() const {
    for (EventIndex next = at_; next < run_.events().size(); ++next) {
      const Event event = run_.events()[next];
      if (event.subject == stalled_.resource &&
          (event.kind == EventKind::send || event.kind == EventKind::receive ||
           event.kind == EventKind::close)) {
        return event.value > 0 && run_.stack_of_work(held_.task.id, next) == stalled_.stack &&
               std::ranges::count(held_.sites, next - 1, &std::pair<EventIndex, StackId>::first) >
                   0;
      }
    }
    return false;
  }

  [[nodiscard]] EventIndex next_touch() const {
    const auto found = run_.resources.find(stalled_.resource);
    if (found == run_.resources.end()) {
      return kNoEvent;
    }
    const auto next = std::ranges::upper_bound(found->second.movements, at_, {}, &Movement::at);
    return next != found->second.movements.end() ? next->at : kNoEvent;
  }

  // A runtime drops a finished task's sockets with none of its code on the stack.
  [[nodiscard]] bool has_closed() const {
    const auto is_own = [&](const Movement& one) { return operation_.tasks.contains(one.task); };
    return !run_.failures.empty() && std::ranges::any_of(run_.resources, [&](const auto& entry) {
      const auto& [id, life] = entry;
      return life.closed > at_ && life.closed < run_.failures.back() &&
             (id == stalled_.resource || std::ranges::any_of(life.movements, is_own));
    });
  }

  // The deadline may have been set only once that was sent.
  [[nodiscard]] EventIndex unanswered_request() const {
    const auto life = run_.resources.find(stalled_.resource);
    if (life == run_.resources.end() || !life->second.asks()) {
      return kNoEvent;
    }
    const auto& all = life->second.movements;
    auto last = std::make_reverse_iterator(std::ranges::upper_bound(all, at_, {}, &Movement::at));
    const bool is_reading =
        last != all.rend() && (was_cut_ ? !last->outgoing : last->at < operation_.began);
    last += is_reading && was_cut_ ? 1 : 0;
    return is_reading && last != all.rend() && last->outgoing &&
                   std::ranges::any_of(
                       all, [&](const Movement& one) { return !one.outgoing && one.at > at_; }) &&
                   stack_of(*last) != stalled_.stack
               ? last->at
               : kNoEvent;
  }

  // With no timer to go by, the operation began after the task last got past the same await.
  [[nodiscard]] EventIndex last_round() const {
    const Suspension& wait = *operation_.landing.front();
    const TaskLife& task = *run_.task(wait.task);
    EventIndex since = task.started();
    for (const Suspension& earlier : task.suspensions) {
      since = earlier.stack == wait.stack && earlier.at < wait.at ? earlier.resumed : since;
    }
    if (const auto life = run_.resources.find(stalled_.resource); life != run_.resources.end()) {
      const auto& all = life->second.movements;
      auto end = std::ranges::upper_bound(all, at_, {}, &Movement::at);
      // The part that was let through belongs to this round.
      end -= was_cut_ && end != all.begin() ? 1 : 0;
      const auto same =
          std::find_if(std::make_reverse_iterator(end), all.rend(),
                       [&](const Movement& one) { return stack_of(one) == wait.stack; });
      since = same != all.rend() ? std::max(since, same->at + 1) : since;
    }
    return since;
  }

  [[nodiscard]] StackId stack_of(const Movement& movement) const {
    return run_.stack_of_work(movement.task, movement.at);
  }

  // Dropping a future only gives things back, so the first that the task starts is new work.
  [[nodiscard]] EventIndex find_over(const TaskLife& task) const {
    const Suspension* next = task.suspension_after(at_);
    EventIndex over = next != nullptr ? next->at : task.ended;
    for (const CallLife* call : task.calls) {
      if (call->started > at_ &&
          !call->has(roles_of(Role::releases, Role::produces, Role::rollback, Role::cleanup))) {
        over = std::min(over, call->started - 1);
      }
    }
    return over;
  }

  // It ends where the task next sets a deadline, or else comes to the same await again.
  [[nodiscard]] Span find_whole(const Timeline& baseline, EventIndex position) const {
    const TaskLife* task = baseline.counterpart(run_, operation_.landing.front()->task);
    if (task == nullptr) {
      return {};
    }
    Span whole{task->task.id, position, task->ended};
    const TaskLife* owner = operation_.deadline != nullptr
                                ? baseline.counterpart(run_, operation_.deadline->owner)
                                : nullptr;
    if (owner != nullptr) {
      for (const auto& [id, timer] : baseline.timers) {
        if (timer.owner == owner->task.id && timer.ordinal == operation_.deadline->ordinal) {
          whole.began = std::min(timer.set, position);
        } else if (timer.owner == owner->task.id && timer.set > position &&
                   !is_raced(baseline, baseline.stack_of_work(timer.owner, timer.set))) {
          whole.ended = std::min(whole.ended, timer.set);
        }
      }
      return whole;
    }
    const StackId stack = baseline.stack_of_work(task->task.id, position);
    const auto again = std::ranges::find_if(task->sites, [&](const auto& site) {
      return site.first > position && site.second == stack;
    });
    whole.ended = again != task->sites.end() ? again->first : whole.ended;
    return whole;
  }

  const Timeline& run_;
  EventIndex at_;
  const TaskLife& held_;
  bool was_cut_;
  Stalled stalled_;
  const TaskLife* reactor_ = nullptr;
  Operation operation_;
};

}  // namespace

std::optional<Operation> find_stalled_operation(const Timeline& injected, const Timeline& baseline,
                                                EventIndex position, bool was_cut) {
  for (const EventIndex at : injected.injections) {
    const Event injection = injected.events()[at];
    if (const TaskLife* held = injected.task(injection.subject);
        held != nullptr && (injection.detail & kStalls) != 0) {
      Operation operation = StallReader(injected, at, *held, was_cut).read(baseline, position);
      note_cut_calls(operation, injected);
      return operation;
    }
  }
  return std::nullopt;
}

}  // namespace halfdone
