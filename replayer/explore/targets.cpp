#include "replayer/explore/targets.hpp"

#include <algorithm>
#include <set>
#include <span>

namespace halfdone {
namespace {

// Cancelling these and calling them again is known to mean nothing.
constexpr Roles kNeverPicked =
    roles_of(Role::notRestartable, Role::cancelClosesResource, Role::waitOnlyCancellation,
             Role::rollback, Role::cleanup, Role::acknowledgment);

std::string_view last_part(std::string_view name, char separator) {
  return name.substr(name.rfind(separator) + 1);
}

bool is_named_as_test(std::string_view function) {
  return last_part(function, '.').starts_with("test");
}

bool is_test_file(std::string_view path) {
  const std::string_view file = last_part(path, '/');
  return file.starts_with("test") || file.starts_with("conftest.") ||
         file.find("_test.") != file.npos;
}

// Tells the test's own code from the code under test, which may be in the same project or file.
class Picker {
 public:
  explicit Picker(const Timeline& baseline) : baseline_(baseline) {
    // A task that a server starts for a client has no parent either.
    EventIndex busy_until = 0;
    for (const auto& [id, task] : baseline.tasks) {
      if (task.task.parent == 0 && task.started() >= busy_until) {
        entry_tasks_.insert(id);
        busy_until = task.ended;
      }
    }
  }

  // Calls must be given in order.
  bool picks(const CallLife& call) {
    const Standing standing = standings_[call.id] = judge(call);
    const TaskLife* task = baseline_.task(call.task);
    // Where an older task cancels this one, the program shows by itself what must hold afterwards.
    return standing == Standing::called && !call.has(kNeverPicked) &&
           !last_part(call.name(), '.').starts_with("__") && task != nullptr &&
           (task->canceller == 0 || task->canceller >= call.task);
  }

 private:
  enum class Standing : std::uint8_t { elsewhere, test, called };

  [[nodiscard]] Standing judge(const CallLife& call) const {
    if (baseline_.is_runtimes(call)) {
      return Standing::elsewhere;
    }
    const std::vector<Frame> frames = baseline_.frames(call.stack);
    const Frame& callee = frames.front();
    const bool is_programs = callee.origin == Origin::program;
    const auto callers = std::span(frames).subspan(1);
    const bool has_caller = std::ranges::count(callers, Origin::program, &Frame::origin) > 0;
    if (is_programs &&
        (is_named_as_test(call.name()) || (!has_caller && entry_tasks_.contains(call.task)))) {
      return Standing::test;
    }
    if (!(has_caller ? is_tests_turn(call.task, call.outer, callers)
                     : is_awaited_by_test(call.task))) {
      return Standing::elsewhere;
    }
    // A test file's functions are its helpers.
    const std::string_view name = call.name();
    const bool is_helper =
        is_test_file(callee.file) && (call.object == 0 ||
                                      !name.ends_with(baseline_.resource_name(call.object) + '.' +
                                                      std::string(last_part(name, '.'))) ||
                                      (call.outer != nullptr && call.outer->object == call.object));
    return is_programs && (is_helper || is_closure_of_test(call)) ? Standing::test
                                                                  : Standing::called;
  }

  // A closure is part of the code around it, unless that has returned it.
  [[nodiscard]] bool is_closure_of_test(const CallLife& call) const {
    const std::string_view name = call.name();
    const std::string suffix = ".<locals>." + std::string(last_part(name, '.'));
    if (!name.ends_with(suffix)) {
      return false;
    }
    const std::string_view maker = last_part(name.substr(0, name.size() - suffix.size()), '.');
    const auto runs_in = [&](StackId stack) {
      return std::ranges::any_of(baseline_.frames(stack), [&](const Frame& frame) {
        return last_part(frame.function, '.') == maker;
      });
    };
    const TaskLife* task = baseline_.task(call.task);
    return is_named_as_test(maker) || runs_in(call.stack) ||
           (task != nullptr && runs_in(task->started_by));
  }

  [[nodiscard]] bool is_tests_turn(TaskId task, const CallLife* inside,
                                   std::span<const Frame> frames) const {
    while (inside != nullptr && baseline_.is_runtimes(*inside)) {
      inside = inside->outer;
    }
    if (inside != nullptr) {
      return *standings_.find(inside->id) == Standing::test;
    }
    return std::ranges::any_of(frames, [&](const Frame& frame) {
      return frame.origin == Origin::program &&
             (entry_tasks_.contains(task) || is_named_as_test(frame.function));
    });
  }

  // As gather and wait_for do. A task that runs beside the test is rather its peer.
  [[nodiscard]] bool is_awaited_by_test(TaskId id) const {
    const TaskLife* task = baseline_.task(id);
    const TaskLife* parent = task != nullptr ? baseline_.task(task->task.parent) : nullptr;
    const Suspension* wait =
        parent != nullptr ? parent->suspension_after(task->started()) : nullptr;
    return wait != nullptr && wait->resumed > task->ended &&
           std::ranges::any_of(task->links,
                               [&](const TaskLink& link) {
                                 return link.how == Link::waits && link.at < wait->at;
                               }) &&
           is_tests_turn(parent->task.id, baseline_.call_at(parent->task.id, task->started()),
                         baseline_.frames(task->started_by));
  }

  const Timeline& baseline_;
  std::set<TaskId> entry_tasks_;
  IdTable<Standing> standings_;
};

}  // namespace

bool is_limited_by_op(const Timeline& baseline) {
  return std::ranges::count(baseline.contracts, kOpOption, &Contract::source) > 0;
}

std::vector<const CallLife*> calls_to_restart(const Timeline& baseline) {
  const bool limited = is_limited_by_op(baseline);
  Picker picker(baseline);
  std::vector<const CallLife*> found;
  for (const CallLife& call : baseline.calls) {
    const bool wanted = limited ? std::ranges::count(baseline.contracts_of(call, Role::restartable),
                                                     kOpOption, &Contract::source) > 0
                                : (!baseline.process().native && picker.picks(call)) ||
                                      call.has(roles_of(Role::restartable));
    // A compiled call can be made afresh only by the task that an adapter made for that.
    const TaskLife* task = baseline.task(call.task);
    const bool is_possible =
        !baseline.process().native ||
        (task != nullptr && !task->task.inferred && task->calls.front() == &call);
    if (wanted && is_possible && !call.has(roles_of(Role::notRestartable)) && call.has_returned() &&
        (call.has(roles_of(Role::restartable)) ? baseline.may_wait_in(call)
                                               : baseline.has_suspended_in(call))) {
      found.push_back(&call);
    }
  }
  return found;
}

}  // namespace halfdone
