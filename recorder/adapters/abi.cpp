#include "recorder/adapters/abi.h"

#include <deque>
#include <unordered_map>
#include <utility>

#include "recorder/adapters/registry.hpp"
#include "recorder/probe/backend.hpp"
#include "recorder/probe/busy.hpp"
#include "recorder/probe/clock.hpp"
#include "recorder/probe/hash.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/session.hpp"
#include "recorder/probe/start_up.hpp"

using namespace halfdone;         // NOLINT(google-build-using-namespace)
using namespace halfdone::probe;  // NOLINT(google-build-using-namespace)

namespace {

struct Family {
  std::uint64_t lineage = 0;
  ThreadId thread = 0;
  TaskId parent = 0;
  std::uint16_t flags = 0;
  bool has_turns = false;
  std::unordered_map<std::uint64_t, std::uint32_t> children_by_name;
};

struct Registry {
  std::unordered_map<std::uint64_t, StackId> stacks;
  std::deque<StackFacts> facts{1};
  std::unordered_map<TaskId, Family> families;
  TaskId last_task = 0;
  TimerId last_timer = 0;
  TimerId last_timer_before_injection = 0;
};

Registry& registry() { return immortal<Registry>(); }

void leave(TaskId task) {
  probe::Thread& thread = threads::current();
  if (thread.task == task) {
    thread.task = thread.outer_tasks.empty() ? 0 : thread.outer_tasks.back();
    if (!thread.outer_tasks.empty()) {
      thread.outer_tasks.pop_back();
    }
  }
}

void define(TaskId task, const Family& family, std::string_view name, std::uint16_t flags) {
  journal::define(Definition::task, {.call = flags,
                                     .subject = task,
                                     .value = pack(family.thread, family.parent),
                                     .detail = static_cast<std::int64_t>(family.lineage),
                                     .data = name});
}

}  // namespace

const StackFacts& probe::facts_of(StackId stack) { return registry().facts[stack]; }

TaskId probe::start_task(const char* name, TaskId parent, StackId stack, std::uint16_t flags) {
  Family& elder = registry().families[parent];
  const std::uint64_t named = mix(elder.lineage, name);
  const std::uint64_t lineage = mix(named, elder.children_by_name[named]++);
  const TaskId task = ++registry().last_task;
  define(task, registry().families[task] = {lineage, threads::current().id, parent, flags}, name,
         flags);
  backend->task_created(task, lineage);
  observe({.kind = EventKind::taskStart, .subject = task, .value = stack});
  return task;
}

void probe::rename_task(TaskId task, const std::string& name) {
  const Family& family = registry().families[task];
  define(task, family, name, family.flags | kRenamed);
}

uint32_t halfdone_stack(uint32_t caller, const char* file, uint32_t line, const char* function,
                        uint8_t origin) {
  const BusyScope busy;
  Registry& all = registry();
  const auto [entry, is_new] = all.stacks.emplace(mix(mix(mix(caller, file), function), line),
                                                  static_cast<StackId>(all.facts.size()));
  if (is_new) {
    // The folder is left out, so that a site is the same in another checkout.
    const std::string_view path = file;
    const StackFacts& outer = all.facts[caller];
    const std::uint64_t site =
        mix(mix(mix(outer.site, path.substr(path.rfind('/') + 1)), function), line);
    const auto own = static_cast<Origin>(origin);
    const bool is_root = caller == 0 || (outer.origin == Origin::runtime && own != Origin::runtime);
    all.facts.push_back({site, caller, file, line, function, own, is_root ? function : outer.root,
                         std::min(own, outer.origin)});
    journal::define(Definition::stack, {.call = origin,
                                        .subject = entry->second,
                                        .value = pack(caller, line),
                                        .detail = static_cast<std::int64_t>(site),
                                        .data = std::string(path) + '\0' + function});
    backend->stack_defined(entry->second, site);
  }
  return entry->second;
}

uint32_t halfdone_task_started(const char* name, uint32_t stack) {
  const BusyScope busy;
  probe::Thread& thread = threads::current();
  ++thread.open_tasks;
  const TaskId task = start_task(name, thread.task, stack, 0);
  registry().families[task].has_turns = true;
  return task;
}

void halfdone_timers_come_first(bool first) { threads::current().timers_first = first; }

int64_t halfdone_schedule_seed() {
  const BusyScope busy;
  std::int64_t seed = 0;
  const iovec buffer{&seed, sizeof seed};
  backend->recall({.call = kScheduleSeed, .buffers = {&buffer, 1}}, [&] {
    return backend->replaying() ? 0 : sys(SYS_getrandom, &seed, sizeof seed, 0);
  });
  return seed;
}

void halfdone_task_resumed(uint32_t task) {
  probe::Thread& thread = threads::current();
  if (thread.task != 0) {
    thread.outer_tasks.push_back(thread.task);
  }
  thread.task = task;
  observe({EventKind::resume, thread.timers_first, task});
}

void halfdone_task_suspended(uint32_t task, uint32_t stack, uint32_t awaited, bool cleaning_up) {
  if (start_up::runtime != nullptr && (stack != 0 || threads::current().task != 0)) [[unlikely]] {
    start_up::before_boundary();
  }
  leave(task);
  observe({EventKind::suspend, cleaning_up, task, stack, awaited});
}

void halfdone_task_ended(uint32_t task, uint8_t outcome) {
  const BusyScope busy;
  leave(task);
  if (const auto family = registry().families.extract(task); family && family.mapped().has_turns) {
    if (probe::Thread* home = threads::by_id(family.mapped().thread)) {
      --home->open_tasks;
    }
  }
  observe({.kind = EventKind::taskEnd, .subject = task, .detail = outcome});
}

uint32_t halfdone_running_task() { return threads::current().task; }

void halfdone_cancel_requested(uint32_t task, uint8_t canceller, uint32_t by) {
  injection_landing = injection_landing || task == parked_task;
  observe({EventKind::cancelRequest, 0, task, by, canceller});
}

uint32_t halfdone_timer_set(int64_t deadline, bool sleep) {
  const TimerId timer = ++registry().last_timer;
  if (!injection_landing) {
    registry().last_timer_before_injection = timer;
  }
  observe({EventKind::timerSet, 0, timer, deadline, sleep ? 1 : 0});
  return timer;
}

int64_t halfdone_timer_postponed(uint32_t timer, uint32_t owner, bool sleep) {
  const bool kept = injection_landing && clock_jump.deadline != 0 && timer != clock_jump.deadline &&
                    timer <= registry().last_timer_before_injection &&
                    (sleep ? clock_jump.holds_sleeps : owner != clock_jump.task);
  // What was due in any case must still come after the loop has been idle.
  return kept ? clock_jump.length + kMillisecond : 0;
}

void halfdone_timer_fired(uint32_t timer) {
  observe({.kind = EventKind::timerFire, .subject = timer});
}

void halfdone_timer_cancelled(uint32_t timer) {
  observe({.kind = EventKind::timerCancel, .subject = timer});
}

void halfdone_failure(uint8_t scope, uint32_t task, uint32_t stack, bool surfacing,
                      const char* message) {
  observe({EventKind::failure, scope, task, stack, surfacing ? 1 : 0, message});
}

bool halfdone_may_inject() { return backend->may_inject(); }

HalfdoneOrder halfdone_next_order(uint32_t stepping) {
  const BusyScope busy;
  const std::optional<Event> order = backend->next_order(stepping);
  if (!order) {
    return {};
  }
  journal_injection(*order);
  const auto has = [&](std::int64_t flag) { return (order->detail & flag) != 0; };
  const bool holds = order->call == static_cast<std::uint16_t>(Cause::hold);
  return {has(kReleases)   ? HALFDONE_RELEASE
          : holds          ? HALFDONE_PARK
          : has(kRestarts) ? HALFDONE_RESTART
          : has(kRepeats)  ? HALFDONE_REPEAT
                           : HALFDONE_CANCEL,
          order->subject, static_cast<CallId>(order->value)};
}

bool halfdone_skips_other_tests() {
  std::uint32_t open_tasks = 0;
  for (const probe::Thread* thread : threads::all()) {
    open_tasks += thread->open_tasks;
  }
  // A test that has left a task behind has not settled.
  static std::uint32_t open_before = 0;
  const std::uint32_t before = std::exchange(open_before, open_tasks);
  return open_tasks <= before && takes(kOtherTests);
}

bool halfdone_skips_test_runners_end() { return takes(kTestRunnersEnd); }
bool halfdone_skips_finalization() { return takes(kFinalization); }
bool halfdone_skips_owner_search() { return takes(kOwnerSearch); }

bool halfdone_has_injected() { return has_injected; }

bool halfdone_injection_landing() { return injection_landing; }

void halfdone_variable_looked_up(const char* name) {
  const BusyScope busy;
  session::note_lookup(name);
}

bool halfdone_loading_code(bool loading) {
  return std::exchange(threads::current().loading_code, loading);
}

void halfdone_notice(uint8_t kind, const char* text) {
  const BusyScope busy;
  journal::notice(static_cast<NoticeKind>(kind), text);
}
