// Locks, permits, items and wake-ups: what contracts say that calls do to objects in memory.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "replayer/analysis/ledger.hpp"
#include "replayer/analysis/text.hpp"

namespace halfdone {
namespace {

constexpr Roles kTaking = roles_of(Role::acquires, Role::consumes);
constexpr Roles kGiving = roles_of(Role::releases, Role::produces);
constexpr Roles kWaiting = roles_of(Role::acquires, Role::consumes, Role::awaitsNotice);
constexpr std::size_t kMostItems = 8;

template <typename Predicate>
const CallLife* first_call(const Timeline& timeline, EventIndex from, Predicate is_it) {
  const auto calls = timeline.calls_from(from);
  const auto found = std::ranges::find_if(calls, is_it);
  return found != calls.end() ? &*found : nullptr;
}

// How much of each object was taken and never given back.
std::unordered_map<ResourceId, std::int64_t> balances(const Timeline& timeline) {
  std::unordered_map<ResourceId, std::int64_t> all;
  for (const CallLife& call : timeline.calls) {
    if (call.has(kTaking | kGiving) && call.has_returned() && !call.is_inner_part(call.roles)) {
      all[call.object] += call.has(kTaking) ? 1 : -1;
    }
  }
  return all;
}

// The queues that serve as pools: the whole operation puts back what it takes from them.
std::set<ResourceId> lenders(const Books& books) {
  // An operation holds few things at a time.
  constexpr std::size_t kMostHeld = 64;
  std::deque<std::pair<ResourceId, std::int64_t>> taken;
  std::set<ResourceId> found;
  for (const CallLife* call :
       books.own_calls_in_baseline(roles_of(Role::consumes, Role::produces))) {
    if (call->has(roles_of(Role::consumes))) {
      taken.emplace_front(call->object, call->result.fingerprint);
      taken.resize(std::min(taken.size(), kMostHeld));
    } else if (std::ranges::count(taken, std::pair(call->object, call->handed.fingerprint)) > 0) {
      found.insert(call->object);
    }
  }
  return found;
}

// Another's wait on the object that went on past the landing, and never got what it waited for.
const CallLife* starved_on(const Books& books, ResourceId object) {
  return first_call(books.injected, 0, [&](const CallLife& call) {
    return call.object == object && call.has(kWaiting) && !call.has_returned() &&
           call.ended > books.operation.over && !books.is_part(call.task, call.started) &&
           books.injected.has_suspended_in(call);
  });
}

void enter_unreturned(Books& books, const CallLife& taking, Entry& entry) {
  entry.effect.summary += ", and never gave it back";
  // An object that the operation made, or whose connection it closed, may have been thrown away.
  const bool made_here = std::ranges::count(books.own_calls(roles_of(Role::creates)), taking.object,
                                            &CallLife::object) > 0;
  const CallLife* starved = starved_on(books, taking.object);
  if (taking.has(roles_of(Role::acquires)) &&
      (starved != nullptr || (!made_here && !books.operation.closes))) {
    entry.if_harmless = Fate::leaked;
    entry.weight = Weight::certain;
  }
  if (starved != nullptr) {
    entry.effect.metAt = std::max(starved->started, books.operation.landed);
    entry.meeting = fmt::format("{} waited for it in vain", books.injected.site_of(*starved));
    entry.weight = Weight::met;
    entry.binds_others = true;
  }
}

// What became of a value that the operation had, if anything did.
std::optional<Fate> fate_of_value(const Books& books, const Value& value, EventIndex since,
                                  ResourceId source) {
  std::optional<Fate> fate;
  // A call that had ended by then cannot have passed it on.
  EventIndex from = std::min(since, books.operation.landed);
  for (const CallLife* call : books.open_at_landing) {
    from = call->result.fingerprint == value.fingerprint ? std::min(from, call->started) : from;
  }
  first_call(books.injected, from, [&](const CallLife& call) {
    if (call.has(roles_of(Role::produces)) && call.started > since &&
        call.handed.fingerprint == value.fingerprint) {
      fate = call.object == source ? Fate::undone : Fate::handedOver;
    } else if (call.has_returned() && call.ended > books.operation.landed && call.ended > since &&
               !call.has(roles_of(Role::consumes)) &&
               call.result.fingerprint == value.fingerprint) {
      fate = call.started < books.operation.landed ? Fate::completed : Fate::kept;
    }
    return fate.has_value();
  });
  return fate;
}

// The cut-off call that, left alone, returns this value.
const CallLife* deliverer_of(const Books& books, const Value& value) {
  const auto found = std::ranges::find_if(books.operation.cut_calls, [&](const CallLife* call) {
    const CallLife* whole = books.baseline.counterpart(books.injected, *call);
    return whole != nullptr && whole->has_returned() &&
           whole->result.fingerprint == value.fingerprint;
  });
  return found != books.operation.cut_calls.end() && value.fingerprint != 0 ? *found : nullptr;
}

void settle_item(Books& books, Entry& entry, const Value& value, ResourceId source) {
  // A reply or a result may be meant for this call alone, and so be right to drop.
  const CallLife* deliverer = entry.weight == Weight::likely ? deliverer_of(books, value) : nullptr;
  if (const auto fate = fate_of_value(books, value, entry.effect.event, source)) {
    entry.effect.fate = *fate;
    return;
  }
  entry.effect.summary += "; it was dropped with the frame";
  const CallLife* next =
      deliverer == nullptr
          ? nullptr
          : first_call(books.injected, books.operation.over, [&](const CallLife& call) {
              return call.function == deliverer->function && call.object == deliverer->object &&
                     call.has_returned();
            });
  if (next != nullptr) {
    entry.if_harmless = Fate::leaked;
    entry.weight = Weight::certain;
    entry.effect.metAt = next->ended;
    entry.meeting = fmt::format("{} went on to the next one", books.injected.site_of(*next));
  }
}

// A worker is done with all but its latest item, and with that too once it waits for another.
void keep_those_in_hand(const Books& books, std::vector<const CallLife*>& takes) {
  const Operation& operation = books.operation;
  std::size_t kept = kMostItems;
  if (operation.deadline == nullptr && operation.restarted == nullptr && !takes.empty()) {
    const CallLife* wait = operation.cut_calls.empty() ? nullptr : operation.cut_calls.back();
    kept = wait != nullptr && wait->has(kWaiting) && wait->object == takes.back()->object ? 0 : 1;
  }
  takes.erase(takes.begin(),
              takes.end() - static_cast<std::ptrdiff_t>(std::min(kept, takes.size())));
}

// Bytes are taken from it, and no call puts them there.
bool is_stream(const Timeline& timeline, const CallLife& take) {
  return (take.result.text.starts_with("b'") || take.result.text.starts_with("<bytes")) &&
         !timeline.fed_objects.contains(take.object);
}

// What was given to the object that the cancelled task waited on, before that task had resumed.
const CallLife* signal_to(const Books& books, const CallLife* wait) {
  const Suspension& victim = *books.operation.landing.back();
  return wait == nullptr ? nullptr
                         : first_call(books.injected, wait->started, [&](const CallLife& call) {
                             return call.object == wait->object && call.task != victim.task &&
                                    call.started < victim.resumed &&
                                    call.has(kGiving | roles_of(Role::notifies));
                           });
}

const CallLife* cancelled_wait(const Books& books) {
  const auto& calls = books.operation.cut_calls;
  const auto found =
      std::ranges::find_if(calls, [](const CallLife* call) { return call->has(kWaiting); });
  return found != calls.end() ? *found : nullptr;
}

// Another task that waited where the cancelled one did, and was never woken.
const Suspension* fellow_sleeper(const Books& books, const CallLife* wait) {
  const Timeline& run = books.injected;
  const Suspension& victim = *books.operation.landing.back();
  const std::vector<Frame> frames = run.frames(victim.stack);
  // Each waiter may have a future or an event of its own.
  const bool by_site = wait != nullptr
                           ? wait->has(roles_of(Role::awaitsNotice))
                           : !frames.empty() && frames.front().origin != Origin::runtime;
  for (const auto& [id, task] : run.tasks) {
    const Suspension& sleep = task.suspension_by(books.operation.over);
    const CallLife* other = run.call_at(id, sleep.at);
    if (!books.operation.tasks.contains(id) && !run.ends_normally(sleep) &&
        ((wait != nullptr && other != nullptr && other->object == wait->object) ||
         (by_site && run.site(sleep.stack) == run.site(victim.stack)))) {
      return &sleep;
    }
  }
  return nullptr;
}

}  // namespace

void enter_permits(Books& books) {
  const std::set<ResourceId> pools = lenders(books);
  std::map<ResourceId, std::vector<const CallLife*>> held;
  std::map<ResourceId, std::size_t> given_back;
  for (const CallLife* call : books.own_calls(kTaking | kGiving)) {
    std::vector<const CallLife*>& takings = held[call->object];
    if (call->ended > books.operation.over) {
      continue;
    }
    if (call->has(roles_of(Role::acquires)) ||
        (call->has(kTaking) && pools.contains(call->object))) {
      takings.push_back(call);
    } else if (call->has(kGiving) && takings.size() > given_back[call->object]) {
      if (call->started < books.operation.landed) {
        takings.pop_back();
      } else {
        ++given_back[call->object];
      }
    }
  }
  std::erase_if(held, [](const auto& entry) { return entry.second.empty(); });
  if (held.empty()) {
    return;
  }
  auto now = balances(books.injected);
  auto whole = balances(books.baseline);
  for (const auto& [object, takings] : held) {
    const CallLife& taking = *takings.front();
    const std::string name = books.injected.resource_name(object);
    Entry& entry = books.add(kind::kLeakedResource, taking,
                             taking.has(roles_of(Role::acquires))
                                 ? "acquired " + name
                                 : fmt::format("took {} from {}", taking.result.text, name));
    if (given_back[object] == takings.size()) {
      entry.effect.fate = Fate::undone;
    } else if (now[object] <= whole[object]) {
      entry.effect.fate = Fate::handedOver;
    } else {
      enter_unreturned(books, taking, entry);
    }
  }
}

void enter_items(Books& books) {
  const Timeline& run = books.injected;
  const bool told_in_bytes = std::ranges::any_of(books.entries, [](const Entry& entry) {
    return entry.kind == kind::kLostInput || entry.kind == kind::kStaleReply;
  });
  std::vector<const CallLife*> takes = books.own_calls(roles_of(Role::consumes));
  std::erase_if(takes, [&, pools = lenders(books)](const CallLife* take) {
    return take->ended > books.operation.over || pools.contains(take->object);
  });
  keep_those_in_hand(books, takes);
  for (const CallLife* take : takes) {
    const bool from_stream = is_stream(run, *take);
    if (from_stream && (told_in_bytes || books.operation.closes)) {
      continue;
    }
    Entry& entry =
        books.add(kind::kLostInput, *take,
                  fmt::format("took {} from {}", take->result.text,
                              take->object != 0 ? run.resource_name(take->object) : take->name()));
    entry.effect.event = take->ended;
    entry.weight = from_stream ? Weight::possible : Weight::likely;
    settle_item(books, entry, take->result, take->object);
  }

  const Suspension& victim = *books.operation.landing.back();
  const CallLife* signal = signal_to(books, cancelled_wait(books));
  const bool lost_wakeup = std::ranges::count(books.entries, kind::kLostWakeup, &Entry::kind) > 0;
  if (signal != nullptr && signal->has(roles_of(Role::notifies)) && !lost_wakeup &&
      deliverer_of(books, signal->handed) != nullptr) {
    Entry& entry = books.add(
        kind::kLostInput, *signal,
        fmt::format("handed {} to the task as it was being cancelled", signal->handed.text));
    entry.effect.task = victim.task;
    settle_item(books, entry, signal->handed, 0);
  }
  for (const Undelivered& result : run.task(victim.task)->undelivered) {
    if (result.at >= books.operation.landed && result.at < victim.resumed &&
        result.value.fingerprint != 0) {
      // An object with no value of its own is a thing to be given back.
      const bool is_thing = result.value.text.starts_with('<') &&
                            result.value.text.find(' ') == std::string_view::npos;
      Entry& entry = books.add(is_thing ? kind::kLeakedResource : kind::kLostInput, "a future",
                               fmt::format("was handed the result {}", result.value.text),
                               victim.task, result.at);
      entry.effect.site = run.site(victim.stack);
      entry.weight = Weight::faint;
      settle_item(books, entry, result.value, 0);
      break;
    }
  }
}

void enter_wakeups(Books& books) {
  const Timeline& run = books.injected;
  const Suspension& victim = *books.operation.landing.back();
  const CallLife* wait = cancelled_wait(books);
  const CallLife* signal = signal_to(books, wait);
  const bool was_ready =
      std::ranges::any_of(run.task(victim.task)->undelivered, [&](const Undelivered& result) {
        return result.at > victim.at && result.at < victim.resumed && result.value.fingerprint == 0;
      });
  const Suspension* sleeper =
      signal != nullptr || was_ready ? fellow_sleeper(books, wait) : nullptr;
  if (sleeper == nullptr) {
    return;
  }
  Entry& entry =
      signal != nullptr
          ? books.add(kind::kLostWakeup, *signal,
                      fmt::format("was woken through {}", run.resource_name(signal->object)))
          : books.add(kind::kLostWakeup, "a future", "was woken", victim.task, victim.at);
  entry.effect.site = run.site(victim.stack);
  entry.effect.summary += ", and passed the wake-up on to no other waiter";
  entry.effect.task = victim.task;
  entry.effect.metAt = books.operation.landed;
  entry.meeting = fmt::format("task {} slept on at {}", run.task(sleeper->task)->task.name,
                              run.site(sleeper->stack));
}

}  // namespace halfdone
