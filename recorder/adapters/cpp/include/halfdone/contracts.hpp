// Contracts and declared effects. Outside halfdone each of these tests one flag and does nothing.
#pragma once

#include <cstring>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "halfdone/detail/describe.hpp"
#include "halfdone/detail/task.hpp"

namespace halfdone {

// What a contract says of a function. The first ten are keys of halfdone.toml. Its
// `restartable` is a function of each adapter's, since that needs a way to make the call afresh.
struct Contract {
  static const Contract consumes, not_restartable, transactional, idempotent,
      cancel_closes_resource, cancel_preserves_progress, wait_only_cancellation, commit, rollback,
      cleanup, produces, acquires, releases, notifies, awaits_notice;

  detail::Role role;
};

inline constexpr Contract Contract::consumes{detail::Role::consumes};
inline constexpr Contract Contract::not_restartable{detail::Role::not_restartable};
inline constexpr Contract Contract::transactional{detail::Role::transactional};
inline constexpr Contract Contract::idempotent{detail::Role::idempotent};
inline constexpr Contract Contract::cancel_closes_resource{detail::Role::cancel_closes_resource};
inline constexpr Contract Contract::cancel_preserves_progress{
    detail::Role::cancel_preserves_progress};
inline constexpr Contract Contract::wait_only_cancellation{detail::Role::wait_only_cancellation};
inline constexpr Contract Contract::commit{detail::Role::commit};
inline constexpr Contract Contract::rollback{detail::Role::rollback};
inline constexpr Contract Contract::cleanup{detail::Role::cleanup};
inline constexpr Contract Contract::produces{detail::Role::produces};
inline constexpr Contract Contract::acquires{detail::Role::acquires};
inline constexpr Contract Contract::releases{detail::Role::releases};
inline constexpr Contract Contract::notifies{detail::Role::notifies};
inline constexpr Contract Contract::awaits_notice{detail::Role::awaits_notice};

// Where a job publishes. In `file` and `socket`, {job} stands for the job.
struct Outlets {
  const char* publication = nullptr;
  const char* file = nullptr;
  const char* socket = nullptr;
};

namespace detail {

// As a default argument, the line of the caller.
struct Source {
  explicit Source(const char* path = __builtin_FILE(), unsigned number = __builtin_LINE())
      : file(path), line(number) {}

  const char* file;
  unsigned line;
};

[[gnu::cold]] inline void declare(Role role, const char* name, Source source,
                                  const char* partner = "", const char* reason = "") {
  if (probe.gathers_calls()) {
    const char* slash = std::strrchr(source.file, '/');
    const std::string place =
        std::string(slash != nullptr ? slash + 1 : source.file) + ':' + std::to_string(source.line);
    probe.declare(role, name, partner, "", reason, place.c_str());
  }
}

// A job's text goes into paths, so a string has no quotes.
template <typename T>
std::string describe_handed(const T& value) {
  if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    return std::string(std::string_view(value));
  } else {
    return describe(value);
  }
}

}  // namespace detail

// Applies to the calls named `name`, which may be a glob. Declare it before the first of them.
inline void declare(Contract contract, const char* name, detail::Source source = detail::Source()) {
  if (detail::probe.present) [[unlikely]] {
    detail::declare(contract.role, name, source);
  }
}

// Once a call named `name` has returned, its job publishes nothing more through these outlets.
inline void acknowledgment(const char* name, const Outlets& outlets,
                           detail::Source source = detail::Source()) {
  if (outlets.publication == nullptr && outlets.file == nullptr && outlets.socket == nullptr) {
    throw std::invalid_argument("an acknowledgment needs a publication, a file or a socket");
  }
  detail::declare(detail::Role::acknowledgment, name, source);
  for (const auto& [role, outlet] : {std::pair(detail::Role::publication, outlets.publication),
                                     std::pair(detail::Role::published_file, outlets.file),
                                     std::pair(detail::Role::published_socket, outlets.socket)}) {
    if (outlet != nullptr) {
      detail::declare(role, outlet, source, name);
    }
  }
}

// Sets aside the findings, or those of one kind, whose cancellation lands in a call named `name`.
inline void suppress(const char* name, const char* reason, const char* kind = "",
                     detail::Source source = detail::Source()) {
  if (std::string_view(reason).find_first_not_of(" \t\n") == std::string_view::npos) {
    throw std::invalid_argument("a suppression needs a reason");
  }
  detail::declare(detail::Role::suppression, name, source, kind, reason);
}

// Makes the rest of its scope a call that contracts know by `name`, made on `object`.
class Call {
 public:
  explicit Call(const char* name, const void* object = nullptr) {
    if (detail::probe.present) [[unlikely]] {
      begin(name, object, nullptr);
    }
  }

  // `job` tells one job from another, for an acknowledgment and its publication.
  template <typename Job>
  Call(const char* name, const void* object, const Job& job) {
    if (detail::probe.present) [[unlikely]] {
      begin(name, object, detail::describe_handed(job).c_str());
    }
  }

  Call(Contract contract, const char* name, const void* object = nullptr,
       detail::Source source = detail::Source()) {
    if (detail::probe.present) [[unlikely]] {
      detail::declare(contract.role, name, source);
      begin(name, object, nullptr);
    }
  }

  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  ~Call() {
    if (id_ != 0) [[unlikely]] {
      end(was_cut_off() ? detail::CallOutcome::raised : detail::CallOutcome::returned, nullptr);
    }
  }

  // Ends the call with this result, and passes it on. `false` says that nothing happened.
  template <typename T>
  T&& returns(T&& result) {
    if (id_ != 0) [[unlikely]] {
      auto outcome = detail::CallOutcome::returned;
      if constexpr (std::is_same_v<std::remove_cvref_t<T>, bool>) {
        outcome = result ? outcome : detail::CallOutcome::declined;
      }
      end(outcome, detail::describe(result).c_str());
    }
    return std::forward<T>(result);
  }

 private:
  [[gnu::cold]] void begin(const char* name, const void* object, const char* handed) {
    if (detail::probe.gathers_calls()) {
      id_ = detail::probe.native_call(name, detail::probe.native_stack(), object, handed);
      task_ = detail::probe.running_task();
      exceptions_ = std::uncaught_exceptions();
    }
  }

  [[gnu::cold]] void end(detail::CallOutcome outcome, const char* result) {
    detail::probe.native_return(std::exchange(id_, 0), outcome, result);
  }

  [[gnu::cold]] bool was_cut_off() const {
    const detail::Task* task = detail::Task::running;
    return std::uncaught_exceptions() > exceptions_ || detail::probe.running_task() != task_ ||
           (task != nullptr && task->is_dropping());
  }

  detail::CallId id_ = 0;
  detail::TaskId task_ = 0;
  int exceptions_ = 0;
};

namespace detail {

[[gnu::cold]] inline void report_effect(Role role, const char* name, const void* object,
                                        const char* handed, const char* result, Source source) {
  if (probe.gathers_calls()) {
    declare(role, name, source);
    const CallId call = probe.native_call(name, probe.native_stack(), object, handed);
    probe.native_return(call, CallOutcome::returned, result);
  }
}

}  // namespace detail

// The running task has just put `item` into `object`, in the function `name`.
template <typename Item>
void produces(const char* name, const void* object, const Item& item,
              detail::Source source = detail::Source()) {
  if (detail::probe.present) [[unlikely]] {
    detail::report_effect(detail::Role::produces, name, object, detail::describe(item).c_str(),
                          nullptr, source);
  }
}

// It has just taken `item` out of `object`.
template <typename Item>
void consumes(const char* name, const void* object, const Item& item,
              detail::Source source = detail::Source()) {
  if (detail::probe.present) [[unlikely]] {
    detail::report_effect(detail::Role::consumes, name, object, nullptr,
                          detail::describe(item).c_str(), source);
  }
}

// It now holds the lock `object`, or one of its permits.
inline void acquires(const char* name, const void* object,
                     detail::Source source = detail::Source()) {
  if (detail::probe.present) [[unlikely]] {
    detail::report_effect(detail::Role::acquires, name, object, nullptr, nullptr, source);
  }
}

inline void releases(const char* name, const void* object,
                     detail::Source source = detail::Source()) {
  if (detail::probe.present) [[unlikely]] {
    detail::report_effect(detail::Role::releases, name, object, nullptr, nullptr, source);
  }
}

}  // namespace halfdone
