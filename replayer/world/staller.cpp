#include "replayer/world/staller.hpp"

#include "recorder/probe/clock.hpp"
#include "replayer/world/mask.hpp"

namespace halfdone::world {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

// tokio's wheel has six levels, and a pool's idle threads add a step each.
constexpr unsigned kMostSilentSteps = 24;
constexpr unsigned kMostSteps = 2000;
constexpr Nanoseconds kDay = 86'400 * kSecond;
// Runtimes round a deadline up to a whole millisecond.
constexpr Nanoseconds kRounding = 2 * kMillisecond;
constexpr Nanoseconds kLatest = 250 * kMillisecond;

}  // namespace

Staller::Staller(Brief& brief, VirtualClock& clock)
    : brief_(brief),
      trigger_(brief.errand.trigger),
      stall_(trigger_.stall),
      clock_(clock),
      anchor_(trigger_.cause != Cause::hold ? trigger_.anchor : Place{}),
      sleep_stacks_(stall_.of == Stall::Of::sleep ? stall_.site : 0),
      call_stacks_(trigger_.call_site) {}

void Staller::stack_defined(StackId stack, std::uint64_t site) {
  anchor_.stack_defined(stack, site);
  sleep_stacks_.stack_defined(stack, site);
  call_stacks_.stack_defined(stack, site);
}

void Staller::observe(const Event& event) {
  anchor_.observe(event);
  switch (event.kind) {
    case EventKind::site:
      last_site_ = event;
      react(event.value);
      break;
    case EventKind::resume:
      react(~std::uint64_t{event.subject});
      break;
    case EventKind::suspend:
      last_suspended_ = event.subject;
      break;
    case EventKind::timerSet:
      if (phase_ == Phase::seeking && sleep_stacks_.contains(last_site_.value) &&
          sleeps_++ == stall_.offset) {
        draw_out(event.subject);
      }
      break;
    case EventKind::callStart:
      if (call_stacks_.contains(event.detail >> 32)) {
        open_call_ = event.subject;
        caller_ = threads::current().task;
      }
      break;
    case EventKind::callEnd:
      open_call_ = event.subject == open_call_ ? 0 : open_call_;
      break;
    default:
      break;
  }
}

std::optional<Event> Staller::next_order(TaskId stepping) {
  const TaskId task = stepping != 0 ? stepping : last_suspended_;
  const bool at_anchor = phase_ == Phase::seeking && anchor_.is_reached() &&
                         task == anchor_.task() && trigger_.before_step == (stepping != 0);
  if (at_anchor && stall_.of == Stall::Of::task) {
    hold(task);
    return Event{EventKind::inject, static_cast<std::uint16_t>(Cause::hold), task, 0, kBeforeStep};
  }
  const bool was_cut = phase_ == Phase::holding && stepping == 0 && task == task_;
  if (trigger_.cause != Cause::cancel || !(at_anchor || was_cut)) {
    return std::nullopt;
  }
  phase_ = was_cut ? Phase::landed : Phase::over;
  landed_ = clock_.now();
  const bool restarts = trigger_.call_site != 0;
  if (trigger_.short_by != 0 || (restarts && (open_call_ == 0 || caller_ != task))) {
    return std::nullopt;
  }
  return Event{EventKind::inject, static_cast<std::uint16_t>(Cause::cancel), task,
               restarts ? open_call_ : 0,
               (restarts ? kRestarts : 0) | (stepping != 0 ? kBeforeStep : 0)};
}

bool Staller::is_at(const Transfer& transfer) const {
  return transfer.resource->id == stall_.resource && (transfer.flags & MSG_PEEK) == 0 &&
         stall_.of == (transfer.sending() ? Stall::Of::send : Stall::Of::receive);
}

bool Staller::awaits_request(const Transfer& transfer) const {
  return brief_.mode == Mode::live && stall_.of == Stall::Of::receive &&
         transfer.resource->id == stall_.resource && transfer.resource->outside &&
         asked_ < stall_.turnaround.sent;
}

std::size_t Staller::before_transfer(const Transfer& transfer) {
  if (phase_ == Phase::landed && !trigger_.late) {
    // Some runtimes try the operation once more before they look at its timer.
    const bool tries_again = is_at(transfer) && last_site_.value == stalled_.stack;
    if (!tries_again || ++retries_ > 1) {
      release();
    }
  }
  if (phase_ == Phase::holding && is_at(transfer) && ++spins_ > kMostSteps) {
    release();  // it never waits, so no time would pass
  }
  if (phase_ != Phase::seeking || !is_at(transfer) || awaits_request(transfer)) {
    return 0;
  }
  const bool indivisible =
      (transfer.sending() || (transfer.flags & MSG_WAITALL) != 0) && transfer.may_block();
  if (moved_ >= stall_.offset ||
      (indivisible && moved_ + total_size(transfer.buffers) > stall_.offset)) {
    hold(*transfer.resource);
    return 0;
  }
  return stall_.offset - moved_;
}

void Staller::after_transfer(const Transfer& transfer, long result) {
  if (result > 0 && awaits_request(transfer)) {
    asked_ += transfer.sending() ? result : 0;
    moved_ = stall_.turnaround.received;
  } else if (result > 0 && phase_ == Phase::seeking && is_at(transfer)) {
    moved_ += result;
    if (trigger_.cut != 0 && moved_ >= stall_.offset) {
      hold(*transfer.resource);
    }
  } else if (result > 0 && phase_ == Phase::landed && transfer.sending()) {
    release();
  }
}

void Staller::after_connect(probe::Resource& socket) {
  if (phase_ == Phase::seeking && stall_.of == Stall::Of::connect && socket.id == stall_.resource) {
    hold(socket);
  }
}

void Staller::hold(TaskId task) {
  phase_ = Phase::holding;
  task_ = task;
  began_ = clock_.now();
  brief_.tidings.reached = true;
}

void Staller::hold(probe::Resource& resource) {
  hold(last_site_.subject);
  stalled_ = {0, resource.id, static_cast<StackId>(last_site_.value)};
  mask(resource, stall_.of != Stall::Of::receive);
}

// A sleep cannot be let go once it is made, so a scout finds out first how long it must be.
void Staller::draw_out(TimerId sleep) {
  hold(last_site_.subject);
  stalled_ = {sleep, 0, static_cast<StackId>(last_site_.value)};
  lead_ = stall_.lasts == 0        ? 2 * kDay
          : trigger_.short_by != 0 ? stall_.lasts / 2
                                   : stall_.lasts + kRounding;
  phase_ = trigger_.short_by != 0 ? Phase::over : phase_;
}

void Staller::pass_time(Nanoseconds deadline) {
  if (phase_ == Phase::landed) {
    trigger_.late&& deadline < landed_ + kLatest ? clock_.skip_to(deadline) : release();
    return;
  }
  const Nanoseconds known = began_ + stall_.lasts;
  if (trigger_.short_by != 0 && deadline > known - (stall_.lasts / 4)) {
    clock_.skip_to(known - (stall_.lasts / 4));
    release();
  } else if (stall_.ready && deadline >= known - kRounding) {
    clock_.skip_to(known + kRounding);
    land();
    release();
  } else if (silent_steps_ != 0 && silent_steps_ == stall_.blind_steps && trigger_.short_by == 0 &&
             !stall_.ready) {
    land();
  } else if (trigger_.cause != Cause::deadline || deadline - began_ > kDay ||
             silent_steps_ == kMostSilentSteps || ++steps_ > kMostSteps) {
    release();
  } else {
    ++silent_steps_;
    first_step_ = std::min(first_step_, deadline);
    clock_.skip_to(deadline);
  }
}

// A ticker reacts over and over in the same way, and counts once.
void Staller::react(std::uint64_t signature) {
  if (phase_ == Phase::holding && std::exchange(silent_steps_, 0) != 0 && trigger_.short_by == 0 &&
      !stall_.ready && reactions_.insert(signature).second && reactions_.size() > stall_.passed) {
    land();
  }
}

void Staller::land() {
  phase_ = Phase::landed;
  landed_ = clock_.now();
  brief_.tidings.stalled_for = landed_ - began_;
  // Of a program that may react unseen, only the first step is sure to be short of its deadline.
  brief_.tidings.surely_waits =
      (stall_.blind_steps != 0 ? std::min(first_step_, landed_) : landed_) - began_;
  journal_injection({EventKind::inject, static_cast<std::uint16_t>(Cause::deadline), task_,
                     landed_ - began_, kStalls, text_of(bytes_of(stalled_))});
  if (stall_.of == Stall::Of::sleep) {
    release();
  }
}

void Staller::release() {
  phase_ = Phase::over;
  if (stall_.of == Stall::Of::task) {
    released_ = task_;
  } else if (stall_.of != Stall::Of::sleep) {
    unmask(stalled_.resource);
  } else if (stall_.lasts == 0) {
    sys(SYS_exit_group, 0);
  }
}

}  // namespace halfdone::world
