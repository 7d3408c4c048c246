// The probe's C ABI. It is looked up by name, so a program needs nothing of halfdone's to link.
#pragma once

#include <dlfcn.h>

#include <cstdint>

namespace halfdone::detail {

using TaskId = std::uint32_t;
using StackId = std::uint32_t;
using CallId = std::uint32_t;

enum class Act : unsigned { go_on, cancel, restart, repeat, park };
enum class Detail : std::uint8_t { none, calls, checks };
enum class TaskOutcome : std::uint8_t { returned, cancelled, failed };
enum class CallOutcome : std::uint8_t { returned, declined, raised };
enum class Canceller : std::uint8_t { task, timer, callback, shutdown };
enum class Notice : std::uint8_t { remark, unfollowed };
enum class Role : std::uint8_t {
  restartable,
  not_restartable,
  consumes,
  transactional,
  idempotent,
  cancel_closes_resource,
  cancel_preserves_progress,
  wait_only_cancellation,
  commit,
  rollback,
  cleanup,
  acknowledgment,
  publication,
  published_file,
  published_socket,
  suppression,
  creates,
  produces,
  acquires,
  releases,
  notifies,
  awaits_notice
};

struct Probe {
  bool present = false;

  TaskId (*native_task)(const char* name, bool cancellable) = nullptr;
  Act (*before_step)(TaskId) = nullptr;
  void (*task_resumed)(TaskId) = nullptr;
  Act (*after_step)(TaskId, StackId, bool cleaning_up) = nullptr;
  void (*task_ended)(TaskId, TaskOutcome) = nullptr;
  void (*task_awaits)(TaskId, int descriptor, bool outgoing) = nullptr;
  TaskId (*running_task)() = nullptr;
  void (*park)(void (*wake)(void*), void* data) = nullptr;
  void (*cancel_requested)(TaskId, Canceller, TaskId by) = nullptr;
  bool (*has_injected)() = nullptr;
  StackId (*native_stack)() = nullptr;
  StackId (*code_stack)(StackId caller, const void* code, const char* file,
                        std::uint32_t line) = nullptr;
  void (*site)(StackId) = nullptr;
  void (*notice)(Notice, const char* text) = nullptr;
  Detail (*detail)() = nullptr;
  void (*declare)(Role, const char* name, const char* partner, const char* job, const char* reason,
                  const char* source) = nullptr;
  CallId (*native_call)(const char* name, StackId, const void* object,
                        const char* handed) = nullptr;
  void (*native_return)(CallId, CallOutcome, const char* result) = nullptr;

  bool gathers_calls() const { return present && detail() != Detail::none; }
};

template <typename Function>
bool find(Function*& function, const char* name) {
  function = reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
  return function != nullptr;
}

inline Probe find_probe() {
  Probe found;
  bool (*is_following)() = nullptr;
  found.present =
      find(is_following, "halfdone_is_following") && is_following() &&
      find(found.native_task, "halfdone_native_task") &&
      find(found.before_step, "halfdone_before_step") &&
      find(found.task_resumed, "halfdone_task_resumed") &&
      find(found.after_step, "halfdone_after_step") &&
      find(found.task_ended, "halfdone_task_ended") &&
      find(found.task_awaits, "halfdone_task_awaits") &&
      find(found.running_task, "halfdone_running_task") && find(found.park, "halfdone_park") &&
      find(found.cancel_requested, "halfdone_cancel_requested") &&
      find(found.has_injected, "halfdone_has_injected") &&
      find(found.native_stack, "halfdone_native_stack") &&
      find(found.code_stack, "halfdone_code_stack") && find(found.site, "halfdone_site") &&
      find(found.notice, "halfdone_notice") && find(found.detail, "halfdone_detail") &&
      find(found.declare, "halfdone_declare") && find(found.native_call, "halfdone_native_call") &&
      find(found.native_return, "halfdone_native_return");
  dlerror();  // the program's next dlerror is not about this
  return found;
}

inline const Probe probe = find_probe();

}  // namespace halfdone::detail
