#pragma once

#include <cstdint>
#include <string_view>

// The probe includes this header, so it must not pull in any library.
namespace halfdone {

using CallId = std::uint32_t;
using FunctionId = std::uint32_t;
using ResourceId = std::uint32_t;
using StackId = std::uint32_t;
using TaskId = std::uint32_t;
using ThreadId = std::uint32_t;
using TimerId = std::uint32_t;
using Nanoseconds = std::int64_t;

// Mirrors EventKind in recording.capnp, which says what each field of each kind holds.
enum class EventKind : std::uint8_t {
  // Ordered inputs: a replay must meet them in this order.
  open,
  control,
  connect,
  send,
  receive,
  poll,
  wait,
  spawn,
  reap,
  exec,
  exit,
  threadSwitch,
  signal,
  preempt,
  inject,
  hang,
  // Ordered only against the inputs above.
  clock,
  // Keyed inputs: ordered among those with the same key.
  query,
  random,
  fileRead,
  fileHash,
  // Observations: a replay makes its own.
  bound,
  close,
  output,
  fileOpen,
  fileWrite,
  fileChange,
  threadStart,
  threadEnd,
  threadWait,
  taskStart,
  resume,
  suspend,
  taskEnd,
  cancelRequest,
  timerSet,
  timerFire,
  timerCancel,
  failure,
  // Observations that only a run with detail makes.
  callStart,
  callEnd,
  link,
  undelivered,
  site,
  state,
};
inline constexpr unsigned kEventKindCount = static_cast<unsigned>(EventKind::state) + 1;

constexpr bool is_ordered(EventKind kind) { return kind <= EventKind::hang; }
constexpr bool is_keyed(EventKind kind) {
  return kind >= EventKind::query && kind <= EventKind::fileHash;
}

struct Event {
  EventKind kind{};
  std::uint16_t call = 0;
  std::uint32_t subject = 0;
  std::int64_t value = 0;
  std::int64_t detail = 0;
  std::string_view data{};

  bool operator==(const Event&) const = default;
};

// One element of a poll event's data.
struct Readiness {
  ResourceId resource;
  std::uint32_t events;
};

enum class ResourceType : std::uint8_t {
  stream,    // TCP or Unix stream socket
  datagram,  // any other socket
  pipe,
  counter,  // eventfd
  timer,    // timerfd
  poller,   // epoll
  device,   // terminal, signalfd, pidfd, inotify and the like
  file,
  output,  // the standard output or error that the process was given
  object,  // in memory: a queue, a lock, or whatever a call is made on
};

// Whose code a frame is.
enum class Origin : std::uint8_t { program, library, runtime };

enum class Cause : std::uint8_t { deadline, cancel, hold };

// Flags in the detail of an inject event.
inline constexpr std::int64_t kLandsAgain = 1;
inline constexpr std::int64_t kHoldsSleeps = 2;
inline constexpr std::int64_t kRestarts = 4;
inline constexpr std::int64_t kRepeats = 8;
inline constexpr std::int64_t kReleases = 16;
inline constexpr std::int64_t kBeforeStep = 32;
inline constexpr std::int64_t kStalls = 64;

// The data of an inject event that stalls.
struct Stalled {
  TimerId sleep = 0;
  ResourceId resource = 0;
  StackId stack = 0;
};

// The detail of a hang event.
enum class HangReason : std::uint8_t { deadlock, stall, endlessTimers };

// The detail of a threadWait event.
enum class WaitTarget : std::uint8_t { lock, thread, resources, time, child, signal };

// The detail of a taskEnd event.
enum class TaskOutcome : std::uint8_t { returned, cancelled, failed };

// The detail of a cancelRequest event.
enum class Canceller : std::uint8_t { task, timer, callback, shutdown, injection };

// The call field of a failure event.
enum class FailureScope : std::uint8_t { task, test, process };

// The detail of a callEnd event.
enum class CallOutcome : std::uint8_t { returned, declined, raised, deferred };

// The detail of a link event.
enum class Link : std::uint8_t { waits, shields, owns, takes };

// What a run gathers beyond its inputs.
enum class Detail : std::uint8_t { none, calls, checks };

// What a contract says of a function.
enum class Role : std::uint8_t {
  restartable,
  notRestartable,
  consumes,
  transactional,
  idempotent,
  cancelClosesResource,
  cancelPreservesProgress,
  waitOnlyCancellation,
  commit,
  rollback,
  cleanup,
  acknowledgment,
  publication,
  publishedFile,
  publishedSocket,
  suppression,
  creates,
  produces,
  acquires,
  releases,
  notifies,
  awaitsNotice,
};

using Roles = std::uint32_t;

template <typename... Each>
constexpr Roles roles_of(Each... roles) {
  return (... | (Roles{1} << static_cast<unsigned>(roles)));
}

}  // namespace halfdone
