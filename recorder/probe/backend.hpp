#pragma once

#include <sys/epoll.h>
#include <sys/socket.h>

#include <ctime>
#include <optional>
#include <span>
#include <string_view>

#include "formats/event.hpp"
#include "recorder/probe/payload.hpp"
#include "recorder/probe/resources.hpp"
#include "recorder/probe/shared.hpp"
#include "recorder/probe/sys.hpp"
#include "recorder/probe/threads.hpp"

namespace halfdone::probe {

// A system call whose place in the order of things matters.
struct Call {
  EventKind kind = EventKind::control;
  Syscall syscall;
  Resource* resource = nullptr;
  std::int64_t detail = 0;
  std::string_view request{};  // an address or a path, which a replay must repeat
  std::span<char> outputs{};   // what it fills in when it succeeds
  long refusal = 0;            // the error to give in the kernel's place
  std::string_view peer{};     // the name of the address that it binds or connects to

  [[nodiscard]] Event event(long result) const {
    return {kind,
            static_cast<std::uint16_t>(syscall.number),
            resource != nullptr ? resource->id : 0,
            result,
            detail,
            failed(result) || outputs.empty() ? request : text_of(outputs)};
  }
};

// A send or receive on a socket, pipe or the like, whichever call the program used for it.
struct Transfer {
  EventKind kind{};
  Resource* resource = nullptr;
  Buffers buffers;
  int flags = 0;
  msghdr* message = nullptr;  // with an address or control data; its own buffers are ignored
  std::span<char> outputs{};  // where those arrive
  std::string_view peer{};    // the name of the address that it is sent to

  [[nodiscard]] bool sending() const { return kind == EventKind::send; }
  [[nodiscard]] bool may_block() const;
};

// An epoll_wait, or else a poll of descriptors.
struct Poll {
  Resource* poller = nullptr;
  std::span<pollfd> descriptors{};
  Nanoseconds timeout = -1;
  // The answer. With a poller, each element has room for an epoll_event.
  std::span<Readiness> ready;
  // An event loop looking for work, as opposed to a blocking call that some code makes.
  bool turn = threads::current().task == 0 && threads::current().open_tasks > 0;

  [[nodiscard]] Event event(long count) const {
    const std::size_t size = count > 0 ? count * sizeof(Readiness) : 0;
    return {EventKind::poll, turn,    poller != nullptr ? poller->id : 0,
            count,           timeout, {reinterpret_cast<const char*>(ready.data()), size}};
  }
};

// Bits of Readiness::events that tell apart registrations of one resource.
inline constexpr unsigned kWatchShift = 16;

// What the kernel is told in place of a registration's own data.
inline epoll_event kernel_event(const Resource& resource, std::size_t place, std::uint32_t events) {
  // Edge-triggered, since an error that is masked would else wake the poller for ever.
  const std::uint32_t asked = resource.masked != 0 ? (events & ~resource.masked) | EPOLLET : events;
  return {asked, {.u64 = (place << 32) | resource.id}};
}

// Stands for getaddrinfo where a system call's number would be.
inline constexpr long kNameLookup = 1000;
// And for the seed of a runtime that shuffles its tasks.
inline constexpr long kScheduleSeed = 1001;

// And for whether the run was forked at the end of its start-up.
inline constexpr long kWasForked = 1002;
// And for whether it takes one of the Shortcuts.
inline constexpr long kTakesShortcut = 1003;
// The subject of randomness that the program says is no secret: Rust seeds its hash maps with it,
// and tokio the order of a select!.
inline constexpr ResourceId kOnlySeeds = 1;

// An answer that depends only on how often the same was asked before.
struct Input {
  EventKind kind = EventKind::query;
  long call = 0;
  std::uint64_t key = 0;
  ResourceId subject = 0;
  Buffers buffers{};          // filled with as many bytes as the result says
  std::span<char> outputs{};  // filled whole on success
  std::string_view about{};   // for a message

  [[nodiscard]] std::int64_t full_key() const;
};

// A callable that is only borrowed.
class LocalAnswer {
 public:
  template <typename Function>
  LocalAnswer(const Function& function)  // NOLINT(google-explicit-constructor)
      : function_(&function),
        invoke_([](const void* self) -> long { return (*static_cast<const Function*>(self))(); }) {}
  long operator()() const { return invoke_(function_); }

 private:
  const void* function_;
  long (*invoke_)(const void*);
};

// Where a start-up may end. One that makes an event loop has two chances, and the later is better.
enum class Chance : std::uint8_t { only, beforeLoop, withLoop };

// What an injected run may leave out.
using Shortcuts = std::uint8_t;
inline constexpr Shortcuts kOtherTests = 1;  // once its own has settled
inline constexpr Shortcuts kTestRunnersEnd = 2;
inline constexpr Shortcuts kFinalization = 4;  // in which a runtime frees its objects
inline constexpr Shortcuts kOwnerSearch = 8;   // of the heap, for what holds a task
inline constexpr Shortcuts kLongStall = 16;    // the time that makes sure of a hang

// Where answers come from. The handlers in syscalls/ describe each call once, in these terms, and
// a back end answers from the kernel, from a log, or from a model. It journals what it answers, and
// may run other threads and signal handlers before it returns. Results are as the kernel's.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual long perform(const Call& call) = 0;
  virtual long transfer(const Transfer& transfer) = 0;
  virtual long poll(const Poll& poll) = 0;

  // Parks the thread. Returns 0 if it was woken, -ETIMEDOUT or -EINTR. `timeout` is -1 for none.
  virtual long wait(WaitTarget target, Nanoseconds timeout) = 0;
  // Lets every other thread that can run have a turn.
  virtual void yield() = 0;
  // Called on a thread that has ended; never returns.
  virtual void leave_thread() = 0;

  virtual long recall(const Input& input, LocalAnswer local) = 0;
  virtual Nanoseconds read_clock(clockid_t clock) = 0;
  // As read_clock, but the program does not get to see it. Means nothing in a replay.
  virtual Nanoseconds peek_clock(clockid_t clock) = 0;

  // Runs the handlers of signals that have just been unblocked or sent.
  virtual void deliver_signals() = 0;
  // The program has been computing for a while, and is interrupted between two instructions.
  virtual void tick() = 0;

  // From adapters.
  virtual void observe(const Event& event) = 0;
  // An inject event that the adapter is to carry out now: before this task's step or, with 0,
  // before a turn of the event loop.
  virtual std::optional<Event> next_order(TaskId stepping) = 0;
  virtual void task_created(TaskId task, std::uint64_t lineage) = 0;
  virtual void stack_defined(StackId stack, std::uint64_t site) = 0;

  [[noreturn]] virtual void diverge(std::string_view why) = 0;

  // Whether a connection that was just accepted comes from another process.
  virtual bool has_outside_peer(int accepted) = 0;

  // The start-up has ended. Returns true in each run that is forked here, and else false.
  virtual bool serve_forks(Chance /*chance*/, bool /*is_possible*/) { return false; }
  virtual bool takes(Shortcuts /*shortcut*/) { return false; }
  // Whether calls leave the kernel untouched, so that descriptors are only stand-ins.
  [[nodiscard]] virtual bool replaying() const = 0;
  [[nodiscard]] virtual bool may_inject() const = 0;
};

inline Backend* backend = nullptr;

// For adapters.
void observe(const Event& event);
bool takes(Shortcuts shortcut);

// For back ends.
inline constexpr Event kYielded{.kind = EventKind::wait, .call = SYS_sched_yield};
void journal_transfer(const Transfer& transfer, long result);
void journal_input(const Input& input, long result);
void journal_injection(const Event& event);
[[noreturn]] void end_as_hung(HangReason reason);

// True from an injection until the program next waits: what is cancelled meanwhile is its doing.
inline bool injection_landing = false;
inline bool has_injected = false;
// A cancel that reaches it is the injection's doing too.
inline TaskId parked_task = 0;

// In a native process: how many orders have been asked for, which tells a replay when one is due,
// and the futex on which the threads that keep parked tasks wait.
inline std::uint64_t orders_asked = 0;
inline std::uint32_t releases = 0;
// From then on any value in memory may be a secret that the recording must not hold.
inline bool has_read_private_file = false;

// The latest injection that moved the clock. Timers that are not its concern keep the time that
// they had left.
struct ClockJump {
  TaskId task = 0;
  TimerId deadline = 0;
  Nanoseconds length = 0;
  bool holds_sleeps = false;
};
inline ClockJump clock_jump;

// Set by an adapter, to add what its runtime knows to a hang.
inline void (*describe_hang)() = nullptr;
// And to report the objects that the running code can reach. Snapshot 0 chooses them.
inline void (*describe_state)(std::uint32_t snapshot) = nullptr;

}  // namespace halfdone::probe
