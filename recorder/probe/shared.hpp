#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "formats/event.hpp"

// The memory that the halfdone process shares with every probe of one run: a Control block, an
// area for the replayer, then a Slot per process. It is one sparse memfd, so what a killed program
// wrote is still there, and nothing stays behind on disk.
namespace halfdone::probe {

// "descriptor:parent process:lineage", handed from image to image and hidden from the program.
inline constexpr const char* kSessionVariable = "HALFDONE_SESSION";

// The lineage of the command, and of a process whose parent is a launcher that is not followed.
enum class Start : std::uint64_t { command = 1, byCargo, byRunner, asOneTest };

struct Control {
  std::atomic<std::uint32_t> processes;
  std::atomic<bool> abandoned;  // nobody drains any more
  std::int32_t supervisor;
  std::atomic<std::uint32_t> asker;  // the process whose question is next, or 0
  bool outcome_only;  // only how it ends is of interest, as in a replay that is not kept
};

enum class Activity : std::uint32_t { busy, waitingForChildren, stuck, declaredHung };

inline constexpr std::size_t kRingSize = std::size_t{1} << 20;

// See question.hpp.
struct Question {
  std::atomic<std::uint32_t> answered;
  std::size_t size;
  char text[std::size_t{1} << 20];
};

struct alignas(4096) Slot {
  alignas(64) std::atomic<std::uint64_t> written;
  alignas(64) std::atomic<std::uint64_t> drained;
  alignas(64) std::atomic<Activity> activity;
  alignas(4096) char ring[kRingSize];
  Question question;
};

inline constexpr std::size_t kReplayerAreaOffset = 4096;
inline constexpr std::size_t kHeadSize = std::size_t{1} << 20;
inline constexpr std::uint32_t kMaxProcesses = 1'000'000;

constexpr std::size_t slot_offset(std::uint32_t process) {
  return kHeadSize + ((process - 1) * sizeof(Slot));
}

// What a ring carries besides events. Text fields in the data are separated by NUL.
enum class Definition : std::uint8_t {
  process = 128,  // call: flags, subject: parent, value: pid, detail: lineage, data: command
  stack,          // call: origin, subject: id, value: caller << 32 | line, detail: site,
                  // data: file, function
  task,           // call: flags, subject: id, value: thread << 32 | parent, detail: lineage,
                  // data: name
  thread,         // subject: id, value: parent
  resource,       // call: type, subject: id, value: endpoint, data: name
  variable,       // data: NAME=value, or NAME alone if it is unset
  notice,         // call: kind, data: text
  contract,       // data: as in contract_text.hpp
  function,       // subject: id, data: name, then the position of each contract
  takeover,       // the model answers from here on
};

// Flags of a process, and of a task.
inline constexpr std::uint16_t kForked = 1;
inline constexpr std::uint16_t kNative = 2;
inline constexpr std::uint16_t kLaunched = 4;
inline constexpr std::uint16_t kInferred = 1;
inline constexpr std::uint16_t kUncancellable = 2;
inline constexpr std::uint16_t kHasCanceller = 4;
inline constexpr std::uint16_t kRenamed = 8;

constexpr std::int64_t pack(std::uint32_t high, std::uint32_t low) {
  return static_cast<std::int64_t>((std::uint64_t{high} << 32) | low);
}

// Precedes the data of each event or definition, in a ring and in the log that a replay reads.
struct [[gnu::packed]] Record {
  std::uint8_t kind;
  std::uint16_t call;
  std::uint32_t subject;
  std::int64_t value;
  std::int64_t detail;
  std::uint32_t size;

  static Record of(const Event& event, std::size_t size) {
    return {
        static_cast<std::uint8_t>(event.kind), event.call, event.subject, event.value, event.detail,
        static_cast<std::uint32_t>(size)};
  }

  // Only for a record that its data follows in memory.
  [[nodiscard]] Event event() const {
    return {static_cast<EventKind>(kind),
            call,
            subject,
            value,
            detail,
            {reinterpret_cast<const char*>(this + 1), size}};
  }
};

// The start of a reap event's data.
struct Reaped {
  std::int32_t pid;
  std::int32_t status;
};

// Where a signal event's handler ran.
enum class Delivery : std::uint8_t { inCall, afterUnblock, whileSpinning };

inline constexpr int kHungStatus = 124;
inline constexpr int kFailedStatus = 125;

}  // namespace halfdone::probe
