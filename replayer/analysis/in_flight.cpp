#include "replayer/analysis/in_flight.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "replayer/analysis/event_order.hpp"
#include "replayer/analysis/text.hpp"

namespace halfdone {

InFlight::InFlight(const Timeline& timeline) : timeline_(timeline) {
  for (const auto& [id, life] : timeline.resources) {
    if (life.only_wakes()) {
      continue;
    }
    if (life.resource.type != ResourceType::file) {
      add_transfers(life);
    } else if (life.created || life.emptied || !life.movements.empty()) {
      const EventIndex gone = life.closed != kNoEvent ? life.closed : 0;
      const CallLife* call = timeline.call_at(life.opener, life.opened);
      // A temporary file is in flight until the call that made it has renamed or removed it.
      const bool temporary = call != nullptr && gone < call->ended;
      by_task_[life.opener].all.push_back(
          {life.opened, temporary ? std::max(life.released, gone) : life.released, Sort::file, id});
    }
  }
  for (const auto& [id, task] : timeline.tasks) {
    by_task_[task.task.parent].all.push_back({task.started(), task.ended, Sort::task, id});
    add_calls(task);
  }
  for (auto& [id, flights] : by_task_) {
    merge_in_order(flights.all, &Flight::began);
  }
}

// A message is in flight until the last of it, or of its reply, has reached the task.
void InFlight::add_transfers(const ResourceLife& life) {
  const std::vector<Movement>& all = life.movements;
  const bool asks = life.asks();
  for (auto first = all.begin(); first != all.end();) {
    auto end = std::find_if(first + 1, all.end(), [&](const Movement& one) {
      return !one.outgoing || one.task != first->task;
    });
    const TaskLife* task = first->outgoing ? timeline_.task(first->task) : nullptr;
    if (task != nullptr) {
      const auto replied =
          asks ? std::find_if(end, all.end(), [](const Movement& one) { return one.outgoing; })
               : end;
      const EventIndex last = std::prev(replied)->at;
      const bool by_callback = std::prev(replied)->task == 0;
      by_task_[first->task].all.push_back({first->at,
                                           by_callback ? task->suspension_by(last).resumed : last,
                                           Sort::request, life.resource.id, nullptr, &*first});
    }
    first = first->outgoing ? end : first + 1;
  }
}

void InFlight::add_calls(const TaskLife& task) {
  std::vector<Flight>& flights = by_task_[task.task.id].all;
  std::unordered_map<ResourceId, std::vector<std::size_t>> held;
  std::optional<std::size_t> in_hand;
  const auto end_at = [&](std::size_t index, EventIndex at) {
    flights[index].ended = std::min(flights[index].ended, at);
  };
  for (const CallLife* call : task.calls) {
    const EventIndex scope =
        call->outer != nullptr && !timeline_.is_runtimes(*call->outer) ? call->outer->ended
        : call->outer != nullptr && call->outer->outer != nullptr      ? call->outer->outer->ended
                                                                       : task.ended;
    const bool counts = call->has_returned() && !call->is_inner_part(call->roles);
    if (in_hand && call->object == flights[*in_hand].subject && call->roles != 0 &&
        call->started > flights[*in_hand].began && scope == task.ended) {
      end_at(*in_hand, call->started);  // a worker asks for its next item
    }
    if (counts && call->has(roles_of(Role::acquires))) {
      held[call->object].push_back(flights.size());
      flights.push_back({call->ended, task.ended, Sort::permit, call->object, call});
    } else if (counts && call->has(roles_of(Role::releases)) && !held[call->object].empty()) {
      end_at(held[call->object].back(), call->started);
      held[call->object].pop_back();
    } else if (counts && call->has(roles_of(Role::consumes))) {
      in_hand = flights.size();
      flights.push_back({call->ended, scope, Sort::item, call->object, call});
    } else if (call->has_succeeded() && call->has(roles_of(Role::commit))) {
      flights.push_back({call->ended, scope, Sort::commit, call->object, call});
    }
  }
}

std::vector<const InFlight::Flight*> InFlight::latest_at(TaskId task, EventIndex event) {
  Flights& flights = by_task_[task];
  if (std::exchange(flights.asked, event) > event) {
    flights.next = 0;
    flights.open.clear();
  }
  for (; flights.next < flights.all.size() && flights.all[flights.next].began < event;
       ++flights.next) {
    flights.open.push_back(&flights.all[flights.next]);
  }
  std::vector<const Flight*> latest;
  for (; !flights.open.empty() && latest.size() < kMost; flights.open.pop_back()) {
    if (flights.open.back()->ended >= event) {
      latest.insert(latest.begin(), flights.open.back());
    }
  }
  flights.open.insert(flights.open.end(), latest.begin(), latest.end());
  return latest;
}

std::uint32_t InFlight::state_at(TaskId task, EventIndex event) {
  std::uint32_t sorts = 0;
  for (const Flight* flight : latest_at(task, event)) {
    sorts |= 1U << static_cast<unsigned>(flight->sort);
  }
  return sorts;
}

std::vector<Effect> InFlight::at(TaskId task, EventIndex event) {
  const std::vector<const Flight*> latest = latest_at(task, event);
  std::vector<Effect> effects;
  effects.reserve(latest.size());
  for (const Flight* flight : latest) {
    effects.push_back(describe(task, *flight));
  }
  return effects;
}

Effect InFlight::describe(TaskId task, const Flight& flight) const {
  const std::string name = flight.sort == Sort::task
                               ? "task " + timeline_.task(flight.subject)->task.name
                           : flight.subject != 0 ? timeline_.resource_name(flight.subject)
                                                 : short_name(flight.call->name());
  Effect effect{.resource = name, .task = task, .event = flight.began};
  switch (flight.sort) {
    case Sort::request:
      effect.summary = fmt::format("sent {} to {}", quote_bytes(flight.movement->bytes), name);
      break;
    case Sort::permit:
      effect.summary = "acquired " + name;
      break;
    case Sort::item:
      effect.summary = fmt::format("took {} from {}", flight.call->result.text, name);
      break;
    case Sort::commit:
      effect.summary = short_name(flight.call->name()) + " succeeded";
      break;
    case Sort::task:
      effect.summary = "started " + name;
      break;
    case Sort::file:
      effect.summary = "began to write " + name;
      break;
  }
  const StackId started_by =
      flight.sort == Sort::task ? timeline_.task(flight.subject)->started_by : 0;
  effect.site = flight.call != nullptr ? timeline_.site_of(*flight.call)
                : started_by != 0      ? timeline_.site(started_by)
                                       : timeline_.site_of_work(task, flight.began);
  return effect;
}

}  // namespace halfdone
