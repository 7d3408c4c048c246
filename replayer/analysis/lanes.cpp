#include "replayer/analysis/lanes.hpp"

#include <fmt/core.h>

#include <ctime>
#include <utility>

#include "replayer/analysis/text.hpp"

namespace halfdone {
namespace {

constexpr std::size_t kMostLanes = std::size_t{1} << 24;
constexpr EventIndex kMostEvents = EventIndex{1} << 30;
constexpr EventIndex kMostReadings = 500'000;
constexpr Nanoseconds kNoticeable = 1'000'000;
constexpr std::size_t kLongestLine = 2000;
constexpr std::uint64_t kWakeTurns = 3;
constexpr Roles kDeclared =
    roles_of(Role::commit, Role::rollback, Role::acknowledgment, Role::publication);

}  // namespace

class Lanes::Builder {
 public:
  Builder(Lanes& made, const Timeline& names, EventIndex first, EventIndex count)
      : made_(made), names_(names), index_(first), stride_(1 + (count / kMostReadings)) {}

  void take(const Event& event) {
    switch (event.kind) {
      case EventKind::clock:
        take_reading(event);
        break;
      case EventKind::poll:
        turn_ += event.call != 0 ? 1 : 0;
        break;
      case EventKind::threadSwitch:
      case EventKind::threadStart:
      case EventKind::threadEnd:
        take_thread_event(event);
        break;
      case EventKind::callStart:
      case EventKind::callEnd:
        take_call_event(event);
        break;
      case EventKind::timerSet:
      case EventKind::timerFire:
      case EventKind::timerCancel:
        take_timer_event(event);
        break;
      case EventKind::site:
        acting_ = task_lane(event.subject);
        break;
      case EventKind::output:
        take_output(event);
        break;
      case EventKind::hang:
      case EventKind::failure: {
        const LaneId task = event.kind == EventKind::failure ? task_lane(event.subject) : kNone;
        made_.harms.push_back(add(task != kNone ? task : program_lane(),
                                  event.kind == EventKind::hang ? Mark::hang : Mark::failure));
        break;
      }
      case EventKind::inject:
      case EventKind::taskStart:
      case EventKind::resume:
      case EventKind::suspend:
      case EventKind::taskEnd:
      case EventKind::cancelRequest:
        if (const LaneId lane = task_lane(event.subject); lane != kNone) {
          take_task_event(event, lane);
        }
        break;
      default:
        take_resource_event(event);
    }
    ++index_;
  }

 private:
  // What is kept of a lane only while building.
  struct State {
    Activity activity = Activity::none;
    Slot suspended = 0;
    Slot signal = kNone;  // a task's cancel, or the latest of a lane that could wake a waiter
    bool slept = false;
    LaneId awaited = kNone;  // a task or an object
    LaneId connection = kNone;
    std::int64_t held = 0;  // permits
    std::int64_t read = 0;  // bytes, by the latest callback
  };
  struct OpenCall {
    const Function* function;
    Roles roles;
    ResourceId object;
  };
  struct Timer {
    LaneId owner;
    bool sleep;
  };

  LaneId add_lane(LaneSort sort, std::uint32_t id, std::uint64_t key, std::string name) {
    if (made_.lanes.size() == kMostLanes) {
      throw std::runtime_error(
          fmt::format("a run with more than {} tasks and resources cannot be drawn", kMostLanes));
    }
    made_.lanes.push_back({sort, id, key, std::move(name)});
    states_.emplace_back();
    return made_.lanes.size() - 1;
  }

  // A part of a run may meet a task before it meets its ancestors.
  LaneId task_lane(TaskId id) {
    if (const LaneId* known = made_.task_lanes_.find(id)) {
      return *known;
    }
    std::vector<const Task*> line;
    for (const Task* task = names_.defined_task(id);
         task != nullptr && made_.lane_of_task(task->id) == kNone;
         task = task->parent != 0 ? names_.defined_task(task->parent) : nullptr) {
      line.push_back(task);
    }
    for (const Task* task : line | std::views::reverse) {
      const LaneId parent = made_.lane_of_task(task->parent);
      const LaneId lane = made_.task_lanes_[task->id] =
          add_lane(LaneSort::task, task->id, task->lineage, task->name);
      if ((made_.lanes[lane].parent = parent) != kNone) {
        made_.lanes[parent].children.push_back(lane);
      }
    }
    return made_.lane_of_task(id);
  }

  LaneId resource_lane(const Resource& resource) {
    const auto [entry, is_new] = resource_lanes_.try_emplace(resource.id);
    if (is_new) {
      const LaneSort sort = resource.type == ResourceType::object ? LaneSort::object
                            : resource.type == ResourceType::file ? LaneSort::file
                                                                  : LaneSort::connection;
      entry->second = add_lane(sort, resource.id, resource.id, names_.resource_name(resource.id));
      states_.back().activity = Activity::suspended;
    }
    return entry->second;
  }

  LaneId thread_lane(ThreadId id) {
    const auto [entry, is_new] = thread_lanes_.try_emplace(id);
    if (is_new) {
      entry->second = add_lane(LaneSort::thread, id, id,
                               id == 1 ? "main thread" : fmt::format("thread {}", id));
    }
    return entry->second;
  }

  LaneId function_lane(const Function& function) {
    const auto [entry, is_new] = function_lanes_.try_emplace(function.id);
    if (is_new) {
      entry->second = add_lane(LaneSort::function, function.id,
                               std::hash<std::string>()(function.name), short_name(function.name));
    }
    return entry->second;
  }

  LaneId program_lane() {
    return program_ != kNone ? program_ : program_ = add_lane(LaneSort::program, 0, 0, "program");
  }

  [[nodiscard]] LaneId actor() const { return running_->empty() ? acting_ : running_->back(); }

  Slot add(LaneId lane, Mark mark, std::uint32_t ref = kNone,
           std::optional<Activity> activity = {}) {
    const Slot slot = made_.points.size();
    State& state = states_[lane];
    state.activity = activity.value_or(state.activity);
    made_.points.push_back(
        Point{static_cast<std::uint32_t>(index_), ref, lane, mark, state.activity, false});
    made_.lanes[lane].slots.push_back(slot);
    return slot;
  }

  void take_reading(const Event& event) {
    if (event.subject != CLOCK_MONOTONIC) {
      return;
    }
    std::vector<Reading>& readings = made_.readings;
    const Slot next = made_.points.size();
    const Nanoseconds time = std::max(event.value, latest_.last);
    if (!readings.empty() && readings.back().before == next) {
      readings.back().last = time;
    } else if (readings.empty() || next - readings.back().before >= stride_ ||
               time - latest_.last > kNoticeable) {
      readings.push_back(
          {next, latest_.before == next && !readings.empty() ? latest_.first : time, time});
    }
    latest_ = {next, latest_.before == next && latest_.first != 0 ? latest_.first : time, time};
  }

  void take_thread_event(const Event& event) {
    if (thread_lanes_.empty()) {
      add(thread_lane(thread_), Mark::resume, kNone, Activity::running);
    }
    if (event.kind == EventKind::threadSwitch) {
      if (const LaneId left = thread_lane(thread_); states_[left].activity != Activity::none) {
        add(left, Mark::suspend, 0, Activity::suspended);
      }
      running_ = &running_by_thread_[thread_ = event.subject];
      add(thread_lane(thread_), Mark::resume, kNone, Activity::running);
    } else if (event.kind == EventKind::threadEnd) {
      add(thread_lane(event.subject), Mark::end, 0, Activity::none);
    } else {
      const LaneId starter = actor() != kNone ? actor() : thread_lane(thread_);
      const LaneId lane = thread_lane(event.subject);
      made_.lanes[lane].parent = starter;
      add(lane, Mark::start, 0, Activity::suspended);
    }
  }

  void take_timer_event(const Event& event) {
    if (event.kind == EventKind::timerSet) {
      timers_[event.subject] = {actor(), event.detail != 0};
      return;
    }
    const auto timer = timers_.extract(event.subject);
    if (timer && event.kind == EventKind::timerFire && timer.mapped().owner != kNone) {
      fired_by_ = timer.mapped().owner;
      if (timer.mapped().sleep) {
        states_[fired_by_].slept = true;
      } else {
        const Slot slot = add(fired_by_, Mark::timeout);
        states_[fired_by_].signal = slot;
      }
    }
  }

  void take_task_event(const Event& event, LaneId lane) {
    if (event.kind == EventKind::taskStart) {
      states_[lane].suspended = add(lane, Mark::start, event.value, Activity::suspended);
      made_.points.back().boundary = made_.lanes[lane].parent != kNone;
    } else if (event.kind == EventKind::inject) {
      made_.injections.push_back(add(lane, Mark::inject));
    } else if (event.kind == EventKind::resume) {
      add(lane, Mark::resume, waker_of(lane, event.call != 0), Activity::running);
      running_->push_back(lane);
    } else if (event.kind == EventKind::suspend) {
      const Slot slot = add(lane, Mark::suspend, event.value, Activity::suspended);
      made_.points.back().boundary = event.value != 0;
      const LaneId awaited = event.detail != 0 ? task_lane(event.detail) : states_[lane].awaited;
      states_[lane] = {.activity = Activity::suspended,
                       .suspended = slot,
                       .awaited = awaited,
                       .connection = states_[lane].connection};
      std::erase(*running_, lane);
      acting_ = kNone;
    } else if (event.kind == EventKind::taskEnd) {
      const Slot slot = add(lane, Mark::end, event.detail, Activity::none);
      states_[lane].signal = slot;
      latest_end_ = {slot, turn_};
      std::erase(*running_, lane);
    } else if (states_[lane].activity != Activity::none || made_.lanes[lane].slots.empty()) {
      const auto canceller = static_cast<Canceller>(event.detail);
      const LaneId by = canceller == Canceller::task    ? task_lane(event.value)
                        : canceller == Canceller::timer ? fired_by_
                                                        : kNone;
      const Slot slot = add(lane, Mark::cancel, by);
      states_[lane].signal = slot;
    }
  }

  // No runtime says what woke a task, so this is the likeliest of what happened while it waited.
  Slot waker_of(LaneId lane, bool in_same_turn) {
    State& state = states_[lane];
    const auto is_news = [&](Slot slot) { return slot != kNone && slot > state.suspended; };
    const LaneId awaited = std::exchange(state.awaited, kNone);
    if (is_news(state.signal) || state.slept || made_.lanes[lane].slots.size() <= 1) {
      return is_news(state.signal) ? state.signal : kNone;
    }
    const Slot signal =
        awaited != kNone && is_news(states_[awaited].signal) ? states_[awaited].signal : kNone;
    // A protocol's callback may pass a read on by setting an event.
    if (awaited != kNone && (signal == kNone || made_.points[signal].mark != Mark::notify ||
                             made_.points[signal].ref != kNone)) {
      return signal;
    }
    const auto is_free = [&](Slot read) { return made_.points[read].ref == kNone; };
    while (!reads_.empty() &&
           (reads_.front().turn + kWakeTurns < turn_ || !is_free(reads_.front().slot))) {
      reads_.pop_front();
    }
    Slot read = state.connection != kNone ? states_[state.connection].signal : kNone;
    if (!is_news(read) || !is_free(read)) {
      if (is_news(latest_end_.slot) && latest_end_.turn + kWakeTurns >= turn_ &&
          made_.lanes[made_.points[latest_end_.slot].lane].parent == lane) {
        return latest_end_.slot;
      }
      read = !reads_.empty() && (in_same_turn || reads_.front().turn < turn_) ? reads_.front().slot
                                                                              : kNone;
    }
    if (!is_news(read)) {
      return signal;
    }
    made_.points[read].ref = lane;
    made_.points[read].boundary = states_[made_.points[read].lane].read > 1;
    state.connection = made_.points[read].lane;
    return read;
  }

  void take_call_event(const Event& event) {
    if (event.kind == EventKind::callStart) {
      const auto function = names_.functions.find(event.call);
      const Roles roles =
          function != names_.functions.end() ? names_.roles_of_function(*function->second) : 0;
      if (roles != 0) {
        begin_call(open_calls_[event.subject] = {function->second, roles,
                                                 static_cast<ResourceId>(event.detail)});
      }
      return;
    }
    const auto open = open_calls_.extract(event.subject);
    if (open && actor() != kNone) {
      states_[actor()].awaited = kNone;
    }
    if (!open || static_cast<CallOutcome>(event.detail) != CallOutcome::returned) {
      return;
    }
    const OpenCall& call = open.mapped();
    if ((call.roles & kDeclared) != 0) {
      add(function_lane(*call.function), Mark::declared, actor());
    } else if ((call.roles & roles_of(Role::acquires, Role::consumes)) != 0) {
      add_to_object(call,
                    (call.roles & roles_of(Role::acquires)) != 0 ? Mark::acquire : Mark::take);
    }
  }

  void begin_call(const OpenCall& call) {
    const auto has = [&](Role role) { return (call.roles & roles_of(role)) != 0; };
    if (has(Role::releases) || has(Role::produces) || has(Role::notifies)) {
      add_to_object(call, has(Role::releases)   ? Mark::release
                          : has(Role::produces) ? Mark::put
                                                : Mark::notify);
    } else if (actor() != kNone && (has(Role::acquires) || has(Role::awaitsNotice))) {
      const LaneId object = object_lane(call);
      states_[actor()].awaited = object;
    }
  }

  LaneId object_lane(const OpenCall& call) {
    const auto found = names_.resources.find(call.object);
    return found != names_.resources.end() ? resource_lane(found->second.resource) : kNone;
  }

  void add_to_object(const OpenCall& call, Mark mark) {
    const LaneId lane = object_lane(call);
    // One call often only does the work of another around it.
    const Point* last = made_.points.empty() ? nullptr : &made_.points.back();
    if (lane == kNone || (last != nullptr && last->lane == lane && last->mark == mark &&
                          last->event + 1 == index_)) {
      return;
    }
    std::int64_t& held = states_[lane].held;
    held = std::max<std::int64_t>(0, held + (mark == Mark::acquire   ? 1
                                             : mark == Mark::release ? -1
                                                                     : 0));
    const Slot slot = add(lane, mark, actor(), held > 0 ? Activity::running : Activity::suspended);
    if (mark != Mark::acquire && mark != Mark::take) {
      states_[lane].signal = slot;
    }
  }

  void take_resource_event(const Event& event) {
    if (event.kind == EventKind::fileChange) {
      const auto file = files_.extract(std::string(event.data.substr(event.data.rfind('\0') + 1)));
      if (file) {
        add(file.mapped(), Mark::remove, actor(), Activity::none);
      }
      return;
    }
    const auto found = names_.resources.find(event.subject);
    if (found == names_.resources.end()) {
      return;
    }
    const Resource& resource = found->second.resource;
    const bool has_lane = resource_lanes_.contains(resource.id);
    if (is_transfer(event, resource.type)) {
      if (has_lane || !resource.name.empty() ||
          !is_wake_up(event.data.substr(0, event.value), event.kind == EventKind::send)) {
        take_transfer(event, resource_lane(resource));
      }
    } else if (event.kind == EventKind::fileWrite && event.value > 0) {
      add(resource_lane(resource), Mark::write, actor());
    } else if (event.kind == EventKind::connect || event.kind == EventKind::fileOpen) {
      add(files_[resource.name] = resource_lane(resource), Mark::open, actor(),
          Activity::suspended);
    } else if (event.kind == EventKind::close && has_lane) {
      add(resource_lane(resource), Mark::close, actor(), Activity::none);
    }
  }

  void take_transfer(const Event& event, LaneId lane) {
    const Slot slot =
        add(lane, event.kind == EventKind::send ? Mark::send : Mark::receive, actor());
    if (actor() != kNone) {
      made_.points.back().boundary = event.value > 1;
      states_[actor()].connection = lane;
    } else if (event.kind == EventKind::receive) {
      states_[lane].signal = slot;
      states_[lane].read = event.value;
      reads_.push_back({slot, turn_});
    }
  }

  void take_output(const Event& event) {
    const Slot slot = add(program_lane(), Mark::output, actor());
    std::vector<OutputLine>& lines = made_.output;
    for (std::string_view rest = event.data; !rest.empty() && lines.size() < kMostOutputLines;) {
      if (line_is_whole_ || lines.back().is_error != (event.detail == 2)) {
        lines.push_back({slot, event.detail == 2});
      }
      const std::size_t end = std::min(rest.find('\n'), rest.size());
      lines.back().text += rest.substr(0, std::min(end, kLongestLine - lines.back().text.size()));
      line_is_whole_ = end < rest.size();
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
  }

  struct Recent {
    Slot slot = kNone;
    std::uint64_t turn = 0;
  };

  Lanes& made_;
  const Timeline& names_;
  EventIndex index_;
  EventIndex stride_;
  std::uint64_t turn_ = 0;
  ThreadId thread_ = 1;
  std::map<ThreadId, std::vector<LaneId>> running_by_thread_;
  std::vector<LaneId>* running_ = &running_by_thread_[1];
  std::vector<State> states_;
  std::unordered_map<ResourceId, LaneId> resource_lanes_;
  std::unordered_map<FunctionId, LaneId> function_lanes_;
  std::unordered_map<ThreadId, LaneId> thread_lanes_;
  std::unordered_map<std::string, LaneId> files_;
  std::unordered_map<CallId, OpenCall> open_calls_;
  std::unordered_map<TimerId, Timer> timers_;
  std::deque<Recent> reads_;  // by callbacks
  Recent latest_end_;
  Reading latest_{};
  LaneId fired_by_ = kNone;
  LaneId acting_ = kNone;  // as the latest site says
  LaneId program_ = kNone;
  bool line_is_whole_ = true;
};

Lanes::Lanes(const Timeline& names, EventIndex first, EventIndex count, const Source& source) {
  if (first + count > kMostEvents) {
    throw std::runtime_error(
        fmt::format("a run of more than {} events cannot be drawn", kMostEvents));
  }
  // Pages that stay untouched cost nothing, and growing would need twice the memory.
  points.reserve(std::min(count, kMostEvents / 16));
  Builder builder(*this, names, first, count);
  source([&](const EventList& events) {
    for (std::size_t index = 0; index < events.size(); ++index) {
      builder.take(events[index]);
    }
  });
}

Slot Lanes::slot_of(EventIndex event) const {
  const auto found = std::ranges::lower_bound(
      points, event, {}, [](const Point& point) -> EventIndex { return point.event; });
  return std::min<std::size_t>(found - points.begin(), points.size() - 1);
}

LaneId Lanes::lane_of_task(TaskId task) const {
  const LaneId* found = task_lanes_.find(task);
  return found != nullptr ? *found : kNone;
}

std::span<const Slot> Lanes::slots_from(LaneId lane, Slot slot) const {
  const std::vector<Slot>& slots = lanes[lane].slots;
  return {std::ranges::lower_bound(slots, slot), slots.end()};
}

Slot Lanes::wait_by(LaneId lane, Slot slot) const {
  const std::vector<Slot>& slots = lanes[lane].slots;
  const auto found =
      std::find_if(std::make_reverse_iterator(std::ranges::upper_bound(slots, slot)), slots.rend(),
                   [&](Slot each) {
                     return points[each].mark == Mark::suspend || points[each].mark == Mark::start;
                   });
  return found != slots.rend() ? *found : kNone;
}

}  // namespace halfdone
