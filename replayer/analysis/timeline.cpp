#include "replayer/analysis/timeline.hpp"

#include <algorithm>

#include "recorder/symbols/names.hpp"
#include "replayer/analysis/event_order.hpp"
#include "replayer/analysis/text.hpp"

namespace halfdone {

std::string_view TaskLife::state() const {
  return task.inferred ? "inferred" : ended == kNoEvent ? "unfinished" : name_of(outcome);
}

const Suspension& TaskLife::suspension_by(EventIndex index) const {
  const auto after = first_after(suspensions, index, &Suspension::at);
  return after == suspensions.begin() ? *after : *std::prev(after);
}

const Suspension* TaskLife::suspension_after(EventIndex index) const {
  const auto after = first_after(suspensions, index, &Suspension::at);
  return after == suspensions.end() ? nullptr : &*after;
}

bool ResourceLife::only_wakes() const {
  return resource.name.empty() && resource.type != ResourceType::file &&
         std::ranges::all_of(movements, [](const Movement& movement) {
           return is_wake_up(movement.bytes, movement.outgoing);
         });
}

std::vector<Frame> Timeline::frames(StackId id) const {
  std::vector<Frame> found;
  for (const Stack* each = stack(id); each != nullptr; each = stack(each->caller)) {
    found.push_back(each->frame);
  }
  return found;
}

bool Timeline::has_frame(const std::string& name) const {
  return std::ranges::any_of(stacks_, [&](const auto& entry) {
    return symbols::is_named_by(name, entry.second->frame.function);
  });
}

const Frame* Timeline::own_frame(StackId id) const {
  const Frame* best = nullptr;
  for (const Stack* each = stack(id); each != nullptr; each = stack(each->caller)) {
    best = best == nullptr || each->frame.origin < best->origin ? &each->frame : best;
  }
  return best;
}

std::string Timeline::place(StackId id) const {
  const Frame* own = own_frame(id);
  return own != nullptr ? describe_place(*own, process().command.directory) : std::string();
}

std::string Timeline::site(StackId id) const {
  const Stack* own = stack(id);
  while (own != nullptr && own->frame.origin == Origin::runtime) {
    own = stack(own->caller);
  }
  own = own != nullptr ? own : stack(id);
  return own != nullptr ? describe_place(own->frame, process().command.directory) : std::string();
}

std::string Timeline::site_of(const CallLife& call) const {
  const auto method = [](const Stack* one) {
    return std::string_view(one->frame.function).substr(one->frame.function.rfind('.') + 1);
  };
  const Stack* callee = stack(call.stack);
  const Stack* caller = stack(callee->caller);
  // A library's own lock or event often only wraps the runtime's.
  while (caller != nullptr && caller->frame.origin == Origin::library &&
         method(caller) == method(callee)) {
    caller = stack(caller->caller);
  }
  const TaskLife* own = task(call.task);
  return site(caller != nullptr                        ? caller->id
              : own != nullptr && own->started_by != 0 ? own->started_by
                                                       : call.stack);
}

StackId Timeline::stack_of_work(TaskId id, EventIndex at) const {
  const TaskLife* life = task(id);
  if (life == nullptr) {
    return 0;
  }
  const Suspension& last = life->suspension_by(at);
  const auto after = first_after(life->sites, at, &std::pair<EventIndex, StackId>::first);
  if (after != life->sites.begin() && std::prev(after)->first > last.at) {
    return std::prev(after)->second;
  }
  // The next await may lie far past the call that did it.
  const CallLife* call = call_at(id, at);
  const Suspension* next = life->suspension_after(at);
  return call != nullptr && (next == nullptr || call->ended < next->at) ? call->stack
         : next != nullptr                                              ? next->stack
                                                                        : last.stack;
}

const TaskLife* Timeline::counterpart(const Timeline& other, TaskId id) const {
  const TaskLife* theirs = other.task(id);
  return theirs != nullptr ? task_with_lineage(theirs->task.lineage) : nullptr;
}

const CallLife* Timeline::counterpart(const Timeline& other, const CallLife& call) const {
  const TaskLife* own = counterpart(other, call.task);
  const auto is_same = [&](const CallLife& one) {
    return one.site == call.site && one.occurrence == call.occurrence &&
           one.task == (own != nullptr ? own->task.id : 0);
  };
  if (own == nullptr) {
    const auto found = std::ranges::find_if(calls, is_same);
    return found != calls.end() && call.task == 0 ? &*found : nullptr;
  }
  const auto found =
      std::ranges::find_if(own->calls, [&](const CallLife* one) { return is_same(*one); });
  return found != own->calls.end() ? *found : nullptr;
}

std::vector<const Suspension*> Timeline::waits_in_order() const {
  std::vector<const Suspension*> waits;
  IdTable<std::size_t> passed;
  for (EventIndex at = 0; at < events().size(); ++at) {
    const Event event = events()[at];
    const TaskLife* life = event.kind == EventKind::suspend || event.kind == EventKind::taskStart
                               ? task(event.subject)
                               : nullptr;
    if (life != nullptr && passed[event.subject] < life->suspensions.size() &&
        life->suspensions[passed[event.subject]].at == at) {
      waits.push_back(&life->suspensions[passed[event.subject]++]);
    }
  }
  return waits;
}

bool Timeline::ends_normally(const Suspension& wait) const {
  const std::vector<EventIndex>& cancels = task(wait.task)->cancels;
  const auto cancel = std::ranges::upper_bound(cancels, wait.at);
  return wait.resumed != kNoEvent && (cancel == cancels.end() || *cancel > wait.resumed);
}

const CallLife* Timeline::call_at(TaskId id, EventIndex at) const {
  const TaskLife* life = task(id);
  if (life == nullptr) {
    return nullptr;
  }
  const auto after = first_after(life->calls, at, &CallLife::started);
  const CallLife* call = after != life->calls.begin() ? *std::prev(after) : nullptr;
  while (call != nullptr && call->ended < at) {
    call = call->outer;
  }
  return call;
}

bool Timeline::has_suspended_in(const CallLife& call) const {
  const TaskLife* life = task(call.task);
  const Suspension* next = life != nullptr ? life->suspension_after(call.started) : nullptr;
  return next != nullptr && next->at < call.ended;
}

bool Timeline::may_wait_in(const CallLife& call) const {
  const TaskLife* life = task(call.task);
  if (life == nullptr) {
    return false;
  }
  const auto io = first_after(life->sites, call.started, &std::pair<EventIndex, StackId>::first);
  return has_suspended_in(call) || (io != life->sites.end() && io->first < call.ended);
}

Roles Timeline::roles_of_function(const Function& function) const {
  Roles roles = 0;
  for (const std::uint32_t index : function.contracts) {
    roles |= index < contracts.size() ? roles_of(contracts[index]->role) : 0;
  }
  return roles;
}

bool Timeline::is_runtimes(const CallLife& call) const {
  return stack(call.stack)->frame.origin == Origin::runtime;
}

std::vector<const Contract*> Timeline::contracts_of(const CallLife& call, Role role) const {
  std::vector<const Contract*> found;
  for (const std::uint32_t index : call.function->contracts) {
    if (index < contracts.size() && contracts[index]->role == role) {
      found.push_back(contracts[index]);
    }
  }
  return found;
}

const TaskLife* Timeline::task_with_lineage(std::uint64_t lineage) const {
  const auto found = std::ranges::lower_bound(by_lineage_, std::pair(lineage, TaskId{0}));
  return found != by_lineage_.end() && found->first == lineage ? task(found->second) : nullptr;
}

const std::vector<Turn>& Timeline::turns_of(ThreadId thread) const {
  static const std::vector<Turn> none;
  const auto found = turns_.find(thread);
  return found != turns_.end() ? found->second : none;
}

EventIndex Timeline::next_idle_turn(const TaskLife& task, EventIndex after) const {
  const std::vector<Turn>& turns = turns_of(task.task.thread);
  const auto found = std::find_if(first_after(turns, after, &Turn::at), turns.end(),
                                  [&](const Turn& turn) { return events()[turn.at].detail != 0; });
  return found != turns.end() ? found->at : kNoEvent;
}

std::vector<const TaskLife*> Timeline::woken_by(const Movement& read) const {
  // A protocol's callbacks may take this many turns to wake the task that waits for the bytes.
  constexpr int kWakeTurns = 3;
  constexpr std::size_t kFarthest = 4096;
  std::vector<const TaskLife*> woken;
  const EventIndex end = std::min<EventIndex>(events().size(), read.at + kFarthest);
  int turns = 0;
  for (EventIndex at = read.at; at < end; ++at) {
    const Event event = events()[at];
    // A turn that may wait shows that the read left nothing more to do.
    if (event.kind == EventKind::poll && event.call != 0 &&
        (++turns > kWakeTurns || !woken.empty() || event.detail != 0)) {
      break;
    }
    const TaskLife* resumed = event.kind == EventKind::resume && (turns > 0 || event.call != 0)
                                  ? task(event.subject)
                                  : nullptr;
    if (resumed != nullptr && resumed->suspension_by(at).at < read.at) {
      woken.push_back(resumed);
    }
  }
  return woken;
}

std::string Timeline::resource_name(ResourceId id) const {
  const auto found = resources.find(id);
  if (found == resources.end()) {
    return "a descriptor";
  }
  const Resource& resource = found->second.resource;
  if (!resource.name.empty()) {
    if (resource.type == ResourceType::object) {
      return resource.name;
    }
    if (resource.type == ResourceType::file) {
      return std::string(relative_to(process().command.directory, resource.name));
    }
    return resource.endpoint == Endpoint::accepted ? "the client at " + resource.name
                                                   : resource.name;
  }
  return resource.type == ResourceType::pipe     ? "a pipe"
         : resource.type == ResourceType::file   ? "an unnamed file"
         : resource.type == ResourceType::stream ? "an unnamed socket"
                                                 : "a descriptor";
}

}  // namespace halfdone
