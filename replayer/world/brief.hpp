#pragma once

#include <array>
#include <atomic>
#include <climits>
#include <cstdint>

#include "formats/model.hpp"
#include "recorder/probe/backend.hpp"

// What the halfdone process tells the probes of one run, in their shared memory.
namespace halfdone::world {

enum class Mode : std::uint8_t {
  record,
  baseline,  // a recording whose file changes go to the scratch folder
  live,      // a baseline again, fenced in, steered, and perhaps with an injection
  replay,
  offline,  // a replay up to an injection, and the model from there
};

// One suspension of one task, in terms that hold even where a run strays from its baseline.
struct Place {
  std::uint64_t task = 0;  // lineage, or 0 for none
  std::uint64_t site = 0;  // 0 for the task's start
  std::uint32_t occurrence = 0;
};

// Where a connection last turned from listening to asking. A live peer's earlier replies may be
// longer or shorter than they were, so the bytes from it are counted from here.
struct Turnaround {
  std::uint64_t sent = 0;  // up to the middle of that request
  std::uint64_t received = 0;
};

// What is held up in a native process.
struct Stall {
  enum class Of : std::uint8_t { nothing, receive, send, connect, sleep, task };

  Of of{};
  ResourceId resource = 0;
  std::uint64_t site = 0;    // of the sleep
  std::uint64_t offset = 0;  // how many bytes, or sleeps made there, to let pass first
  Turnaround turnaround;
  std::uint32_t passed = 0;  // how many other deadlines to let pass first
  bool ready = false;        // it is let go just as the deadline comes
  // Where the program may react unseen: after how many steps of the clock it is taken to have.
  std::uint32_t blind_steps = 0;
  Nanoseconds lasts = 0;  // until the deadline, once a run has shown that

  [[nodiscard]] bool needs_scout() const { return lasts == 0 && (ready || of == Of::sleep); }
};

// Where and how a live run injects.
struct Trigger {
  Cause cause{};
  Place anchor;
  bool before_step = false;  // in place of `turn`: just before the task resumes
  std::uint32_t turn = 0;    // of the event loop, after the anchor
  std::uint32_t timer = 0;   // which of the task's timers is the deadline
  bool hold = false;         // keep from the program what that turn finds ready, and end no sleep
  bool late = false;
  std::uint32_t again = 0;

  // In place of `turn`: cut a transfer short, and inject once the program has dealt with the part.
  std::uint32_t cut = 0;
  EventKind cut_kind{};
  ResourceId cut_resource = 0;
  std::uint32_t cut_after = 0;  // transfers to let pass first

  // With a cancel: only the task's call that has this stack is cancelled, and then made afresh.
  // With a hold: the acknowledgment, and how many calls with that stack come before it.
  std::uint64_t call_site = 0;
  std::uint32_t call_occurrence = 0;
  bool repeats = false;  // the call is not cancelled, but made twice
  Place gate;            // where the task that acknowledges waits for the worker

  // The program is not known to do without this task, so a hang is no harm, and need not be made
  // sure of.
  bool may_starve = false;

  // A control does all of the above but cancel: its clock stops this far short of the deadline.
  Nanoseconds short_by = 0;

  Stall stall;
};

// When a live run counts as hung.
struct Patience {
  Nanoseconds stall = 0;         // real time in which no outside peer said anything
  Nanoseconds starving = 0;      // the same, where no peer owes a reply and the trigger may starve
  Nanoseconds hasty = 0;         // and where a hang is expected, and need not be made sure of
  Nanoseconds virtual_time = 0;  // both of these, spent on nothing but timers
  std::uint64_t timer_wakes = 0;
  std::uint64_t turns = 0;
};

// How a run comes to pause, and to fork the runs that follow it. Each fork goes from `asked` to
// `done`.
enum class Forking : std::uint32_t { unwanted, wanted, ready, asked, begun, done };

// A place in a replay, by how many ordered inputs and events of adapters come before it.
struct Point {
  std::uint64_t inputs = 0;
  std::uint64_t observed = 0;
  auto operator<=>(const Point&) const = default;
};

// Where an offline run that has no trigger leaves the log.
enum class Takeover : std::uint8_t {
  never,
  atPoint,
  afresh,  // at its start, and with new randomness
};

// A run describes its objects after each of these events of adapters, counted from 1, and then
// ends.
using Inspections = std::array<std::uint64_t, 2>;

// What one run is to do, of the many that may be forked on one stage.
struct Errand {
  ThreadId thread = 1;  // of the event loop to steer
  Trigger trigger;
  Point point;  // of an offline run: it pauses there if that is wanted
  Takeover takeover{};
  probe::Shortcuts allowed = 0;
  Inspections inspections{};
};

// What it tells, besides its journal.
struct Tidings {
  std::atomic<bool> reached;  // the trigger's place, whether or not anything was left to cancel
  std::atomic<probe::Shortcuts> taken;
  std::atomic<Nanoseconds> stalled_for;
  std::atomic<Nanoseconds> surely_waits;
};

struct Brief {
  static constexpr std::size_t kMostAddresses = 2048;
  static constexpr std::size_t kMostPaused = 12;

  Mode mode{};
  char scratch[PATH_MAX];
  char log[PATH_MAX];        // to replay, or to steer by
  std::uint64_t target = 0;  // lineage of the process to steer
  Errand errand;
  Patience patience;
  Tidings tidings;

  std::array<std::atomic<Forking>, kMostPaused> forking;
  std::uint32_t pauses_as = 0;  // which of those this run may become
  Nanoseconds pause_saves = 0;  // at least: a run that got there sooner goes on
  bool pauses_early = false;    // a live run could not pause once it had an event loop
  std::int32_t forked_pid = 0;

  bool checks_model = false;  // in a replay

  // A replay's command may be a launcher. The log goes to the first process that has this name.
  char program[64];
  std::atomic<std::int32_t> replayed_pid;

  // Hashes of address names: the allowed peers, then whatever the run binds itself.
  std::atomic<std::uint32_t> address_count;
  std::array<std::atomic<std::uint64_t>, kMostAddresses> addresses;

  std::array<std::atomic<std::uint64_t>, 1024> touched_names;

  Detail detail{};
  std::uint32_t contracts_size = 0;
  char contracts[std::size_t{1} << 19];  // packed
};
static_assert(probe::kReplayerAreaOffset + sizeof(Brief) <= probe::kHeadSize);

// "python" for /usr/bin/python3.12, so that another build of it counts as the same program.
constexpr std::string_view program_name(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path.substr(0, path.find_last_not_of("0123456789.") + 1)
      .substr(0, sizeof(Brief::program) - 1);
}

// A log file is this header, the inputs as probe::Record in their order, and a sorted index of the
// keyed ones.
struct LogHeader {
  std::uint64_t records_size = 0;
  std::uint64_t index_offset = 0;
  std::uint64_t index_count = 0;
  Ending ending;
  bool spins = false;
  bool has_signals = false;
};

struct LogIndexEntry {
  std::int64_t key;
  std::uint64_t offset;
  auto operator<=>(const LogIndexEntry&) const = default;
};

// A name leads where it led in the baseline, and tasks are shuffled as they were.
constexpr bool is_kept_from_baseline(EventKind kind, long call, ResourceId subject) {
  return kind == EventKind::query ? call == probe::kNameLookup || call == probe::kScheduleSeed
                                  : kind == EventKind::random && subject == probe::kOnlySeeds;
}

// In a steering log: the detail of a receive that the next one on its connection continues.
inline constexpr std::int64_t kContinued = 1;
// And the call of a turn before which no other thread had done any I/O.
inline constexpr std::uint16_t kUndisturbed = 2;

}  // namespace halfdone::world
