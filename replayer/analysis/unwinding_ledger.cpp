// What the way out of a cancelled operation did: a commit that its caller never hears of, a
// clean-up that is cut off, a cancellation that goes no further.
#include <fmt/core.h>

#include <algorithm>

#include "replayer/analysis/ledger.hpp"
#include "replayer/analysis/text.hpp"

namespace halfdone {
namespace {

constexpr Roles kCommit = roles_of(Role::commit);
constexpr Roles kUndoing = roles_of(Role::rollback, Role::cleanup);

bool caller_was_told(const Operation& operation) {
  return operation.cut_calls.empty() || !operation.cut_calls.front()->has_returned();
}

// A commit may be made on a worker thread, which has no task.
std::vector<const CallLife*> commits_between(const Timeline& run, std::vector<const CallLife*> own,
                                             EventIndex began, EventIndex ended) {
  for (const CallLife& call : run.calls_from(began)) {
    if (call.task == 0 && call.started < ended && call.has(kCommit)) {
      own.push_back(&call);
    }
  }
  std::erase_if(own, [](const CallLife* call) { return !call->has_succeeded(); });
  return own;
}

// A worker that commits one job after another owes its caller no result.
bool owes_result(const Books& books, const CallLife& commit) {
  const Operation& operation = books.operation;
  return (operation.deadline != nullptr && operation.cut_calls.empty()) ||
         std::ranges::any_of(operation.cut_calls, [&](const CallLife* call) {
           const CallLife* whole = books.baseline.counterpart(books.injected, *call);
           return (call->started < commit.started || operation.deadline != nullptr) &&
                  whole != nullptr && whole->has_returned();
         });
}

void enter_declared_commit(Books& books) {
  const Operation& operation = books.operation;
  const auto made =
      commits_between(books.injected, books.own_calls(kCommit), operation.began, operation.over);
  if (made.empty() || !owes_result(books, *made.back()) ||
      made.size() < commits_between(books.baseline, books.own_calls_in_baseline(kCommit),
                                    operation.whole.began, operation.whole.ended)
                        .size()) {
    return;
  }
  const CallLife& commit = *made.back();
  Entry& entry =
      books.add(kind::kCancelAfterCommit, commit, short_name(commit.name()) + " succeeded");
  const auto rollbacks = books.own_calls(roles_of(Role::rollback));
  if (!caller_was_told(operation) || commit.has(roles_of(Role::idempotent))) {
    entry.effect.fate = Fate::completed;
  } else if (!rollbacks.empty() && rollbacks.back()->started > commit.ended) {
    entry.effect.fate = Fate::undone;
  } else {
    entry.effect.summary += ", and cannot be taken back";
    entry.meeting = "the caller was told that the operation was cancelled";
    entry.if_harmless = Fate::leaked;
    entry.weight = Weight::breach;
  }
}

void note_repeat(Books& books, Entry& entry, TaskId task, EventIndex at) {
  entry.weight = Weight::faint;
  entry.if_harmless = Fate::completed;
  entry.effect.metAt = at;
  entry.meeting = fmt::format("the caller was told that it was cancelled, and {} did it again",
                              books.injected.site_of_work(task, at));
}

// With no contract, only a retry that does it again shows that an effect was a commit.
void enter_repeated_item(Books& books) {
  const auto made = books.own_calls(roles_of(Role::produces));
  if (made.empty() || made.size() < books.own_calls_in_baseline(roles_of(Role::produces)).size() ||
      made.back()->started > books.operation.landed) {
    return;
  }
  const CallLife& put = *made.back();
  for (const CallLife& call : books.injected.calls_from(books.operation.over)) {
    if (call.function == put.function && call.object == put.object &&
        call.handed.fingerprint == put.handed.fingerprint) {
      note_repeat(books,
                  books.add(kind::kCancelAfterCommit, put,
                            fmt::format("put {} into {}", put.handed.text,
                                        books.injected.resource_name(put.object))),
                  call.task, call.started);
      return;
    }
  }
}

void enter_repeated_request(Books& books) {
  const Operation& operation = books.operation;
  const Movement* last = nullptr;
  ResourceId peer = 0;
  for (const auto& [id, resource] : books.injected.resources) {
    for (const Movement& movement : resource.movements) {
      if (movement.outgoing && !movement.bytes.empty() && movement.at < operation.landed &&
          books.is_part(movement.task, movement.at) &&
          (last == nullptr || movement.at > last->at)) {
        last = &movement;
        peer = id;
      }
    }
  }
  const auto whole = books.baseline.resources.find(peer);
  if (last == nullptr || whole == books.baseline.resources.end()) {
    return;
  }
  const auto& wholes = whole->second.movements;
  const auto final_write = std::find_if(wholes.rbegin(), wholes.rend(), [&](const Movement& one) {
    return one.outgoing && one.at < operation.whole.ended;
  });
  if (final_write == wholes.rend() || final_write->bytes != last->bytes) {
    return;
  }
  const std::string name = books.injected.resource_name(peer);
  for (const auto& [id, resource] : books.injected.resources) {
    const auto again = std::ranges::find_if(resource.movements, [&](const Movement& one) {
      return one.outgoing && one.at > operation.over && one.bytes == last->bytes;
    });
    if (again != resource.movements.end()) {
      note_repeat(books,
                  books.add(kind::kCancelAfterCommit, name,
                            fmt::format("sent all of {} to {}", quote_bytes(last->bytes), name),
                            last->task, last->at),
                  again->task, again->at);
      return;
    }
  }
}

// A runtime's own close does its work before it looks for a cancellation.
bool is_runtimes_close(const std::vector<Frame>& frames) {
  const auto caller = std::ranges::find_if(
      frames, [](const Frame& frame) { return frame.origin != Origin::runtime; });
  return caller == frames.end() ||
         (caller != frames.begin() && (std::prev(caller)->function.ends_with("__aexit__") ||
                                       std::prev(caller)->function.ends_with("close")));
}

void enter_cut_cleanup(Books& books, const Suspension& wait, const CancelRequest& request) {
  const Timeline& run = books.injected;
  const CallLife* declared = run.call_at(wait.task, wait.at);
  while (declared != nullptr && !declared->has(kUndoing)) {
    declared = declared->outer;
  }
  Entry& entry =
      books.add(kind::kCancelledCleanup, declared != nullptr ? declared->name() : "clean-up",
                fmt::format("began {}, and was cancelled again there",
                            declared != nullptr ? short_name(declared->name()) : "to clean up"),
                wait.task, wait.at);
  entry.effect.site = run.site(wait.stack);
  const std::vector<Frame> frames = run.frames(wait.stack);
  const bool is_programs = std::ranges::find_if(frames, [](const Frame& frame) {
                             return frame.origin != Origin::runtime;
                           })->origin == Origin::program;
  entry.weight = is_programs || declared != nullptr ? Weight::rootCause : Weight::faint;
  // A second cancel of halfdone's own making can cut off any await at all.
  const bool same_cancellation =
      request.canceller != Canceller::injection || run.injections.size() == 1;
  if (declared != nullptr && declared->started > books.operation.landed &&
      !declared->has_returned() && same_cancellation) {
    entry.meeting = fmt::format("{} never finished", short_name(declared->name()));
    entry.if_harmless = Fate::leaked;
    entry.weight = Weight::breach;
  }
}

}  // namespace

void enter_commits(Books& books) {
  const std::size_t before = books.entries.size();
  enter_declared_commit(books);
  for (const auto enter : {enter_repeated_item, enter_repeated_request}) {
    if (books.entries.size() == before && caller_was_told(books.operation) &&
        books.injected.hang == kNoEvent) {
      enter(books);
    }
  }
}

void enter_cleanup(Books& books) {
  const Timeline& run = books.injected;
  for (const CancelRequest& request : run.cancel_requests) {
    const TaskLife& task = *run.task(request.task);
    const Suspension& wait = task.suspension_by(request.at);
    if (!books.operation.tasks.contains(request.task) || request.canceller == Canceller::shutdown ||
        !wait.cleaning_up || wait.resumed < request.at ||
        is_runtimes_close(run.frames(wait.stack))) {
      continue;
    }
    // Then it is that task that cleans up, and only the wait for it was cancelled.
    const bool delegated = !task.children.empty() && wait.awaited == 0 &&
                           run.task(task.children.back())->started() > books.operation.landed &&
                           run.task(task.children.back())->started() < wait.at;
    if (!delegated) {
      enter_cut_cleanup(books, wait, request);
      return;
    }
  }
}

void enter_swallowing(Books& books) {
  const Operation& operation = books.operation;
  const Timeline& run = books.injected;
  const Suspension& landing = *operation.landing.back();
  const TaskLife& victim = *run.task(landing.task);
  const auto outermost = std::ranges::find(operation.cut_calls, landing.task, &CallLife::task);
  if (outermost == operation.cut_calls.end() || landing.resumed == kNoEvent ||
      run.is_runtimes(**outermost)) {
    return;
  }
  const CallLife& call = **outermost;
  const auto next = std::ranges::find_if(victim.suspensions, [&](const Suspension& wait) {
    return wait.at > landing.resumed && !wait.cleaning_up;
  });
  // A scope cancels again at the next await, so there the cancellation is only put off.
  const bool put_off = next != victim.suspensions.end() && !run.ends_normally(*next) &&
                       next->resumed < run.next_idle_turn(victim, next->at);
  const bool went_on = next != victim.suspensions.end() && next->at < call.ended && !put_off;
  if (!went_on && !call.has_returned()) {
    return;
  }
  Entry& entry =
      books.add(kind::kSwallowedCancel, "task " + victim.task.name,
                went_on ? "caught the cancellation, and went on to wait at " + run.site(next->stack)
                        : "caught the cancellation, and returned as if it had finished",
                landing.task, landing.resumed);
  entry.effect.site = run.site(landing.stack);
  entry.weight = went_on ? Weight::rootCause : Weight::faint;
  if (went_on &&
      (call.has_returned() || call.ended > victim.shutdown_from || operation.deadline == nullptr)) {
    entry.if_harmless = Fate::leaked;
  }
}

}  // namespace halfdone
