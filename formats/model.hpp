#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/event.hpp"

// The values that a recording holds. recording.capnp documents each field. Every string here is
// bytes from the recorded program: none is sure to be UTF-8, or safe to print.
namespace halfdone {

using RunId = std::uint32_t;
using ProcessId = std::uint32_t;
using EventIndex = std::uint64_t;

struct Frame {
  std::string file;
  std::uint32_t line = 0;
  std::string function;
  Origin origin{};
  bool operator==(const Frame&) const = default;
};

struct Stack {
  StackId id = 0;
  StackId caller = 0;
  std::uint64_t site = 0;
  Frame frame;
  bool operator==(const Stack&) const = default;
};

struct Task {
  TaskId id = 0;
  TaskId parent = 0;
  ThreadId thread = 0;
  std::uint64_t lineage = 0;
  std::string name;
  bool inferred = false;
  bool uncancellable = false;
  bool hasCanceller = false;

  bool operator==(const Task&) const = default;
};

struct Thread {
  ThreadId id = 0;
  ThreadId parent = 0;
  bool operator==(const Thread&) const = default;
};

enum class Endpoint : std::uint8_t { none, bound, connected, accepted };

struct Resource {
  ResourceId id = 0;
  ResourceType type{};
  Endpoint endpoint{};
  std::string name;
  bool operator==(const Resource&) const = default;
};

struct Variable {
  std::string name;
  std::optional<std::string> value;
  bool operator==(const Variable&) const = default;
};

enum class NoticeKind : std::uint8_t { remark, unfollowed, refused, divergence };

struct Notice {
  NoticeKind kind{};
  std::string text;
  bool operator==(const Notice&) const = default;
};

struct Contract {
  Role role{};
  std::string name;
  std::string partner;
  std::string job;
  std::string reason;
  std::string source;
  bool operator==(const Contract&) const = default;
};

struct Function {
  FunctionId id = 0;
  std::string name;
  std::vector<std::uint32_t> contracts;
  bool operator==(const Function&) const = default;
};

// What a process's events refer to. A later entry with the same id replaces an earlier one.
struct Definitions {
  std::vector<Stack> stacks;
  std::vector<Task> tasks;
  std::vector<Thread> threads;
  std::vector<Resource> resources;
  std::vector<Variable> variables;
  std::vector<Notice> notices;
  std::vector<Contract> contracts;
  std::vector<Function> functions;
  bool operator==(const Definitions&) const = default;
};

struct Ending {
  enum class How : std::uint8_t { unknown, exited, signalled, hung, replaced, stopped };
  How how{};
  std::int32_t code = 0;
  [[nodiscard]] bool is_success() const { return how == How::exited && code == 0; }
  bool operator==(const Ending&) const = default;
};

struct Command {
  std::string executable;
  std::vector<std::string> arguments;
  std::string directory;
  bool operator==(const Command&) const = default;
};

struct Process {
  ProcessId id = 0;
  ProcessId parent = 0;
  bool forked = false;
  std::int32_t pid = 0;
  std::uint64_t lineage = 0;
  Command command;
  std::uint64_t tasks = 0;
  Ending ending;
  bool native = false;
  bool launched = false;
  std::optional<EventIndex> modelledFrom;

  bool operator==(const Process&) const = default;
};

enum class Moment : std::uint8_t { pending, ready, partial };

struct Injection {
  std::string id;
  ProcessId process = 0;
  Cause cause{};
  Moment moment{};
  std::uint32_t step = 0;
  std::uint32_t cut = 0;
  bool late = false;
  std::uint32_t again = 0;
  bool restart = false;
  bool operator==(const Injection&) const = default;
};

struct Survey {
  Detail detail{};
  std::vector<Contract> contracts;
  bool operator==(const Survey&) const = default;
};

struct Run {
  RunId id = 0;
  Command command;
  std::optional<Injection> injection;
  std::int64_t startedAt = 0;
  Nanoseconds duration = 0;
  Ending ending;
  std::vector<Notice> notices;
  Survey survey;
  bool operator==(const Run&) const = default;
};

struct SourceFile {
  std::string path;
  std::map<std::uint32_t, std::string> lines;
  bool operator==(const SourceFile&) const = default;
};

struct Boundary {
  std::string id;
  ProcessId process = 0;
  TaskId task = 0;
  StackId stack = 0;
  EventIndex event = 0;
  bool latent = false;
  bool operator==(const Boundary&) const = default;
};

enum class Fate : std::uint8_t { completed, undone, kept, handedOver, closed, leaked };

struct Effect {
  std::string resource;
  std::string summary;
  Fate fate{};
  TaskId task = 0;
  EventIndex event = 0;
  std::optional<EventIndex> metAt;
  std::string site;
  std::vector<EventIndex> transfers;
  bool operator==(const Effect&) const = default;
};

enum class Grade : std::uint8_t { clean, inconclusive, suspected, confirmed };

struct Verdict {
  Injection injection;
  Grade grade{};
  std::string reason;
  std::vector<Effect> effects;
  bool offline = false;
  bool operator==(const Verdict&) const = default;
};

struct Step {
  std::string what;
  std::string site;
  EventIndex event = 0;
  bool operator==(const Step&) const = default;
};

struct Difference {
  std::string path;
  std::string before;
  std::string after;
  std::string now;
  bool operator==(const Difference&) const = default;
};

struct Finding {
  std::string kind;
  Grade grade{};
  Injection injection;
  RunId witness = 0;
  ProcessId process = 0;
  std::vector<Frame> stack;
  std::string circumstance;
  std::vector<Effect> leaks;
  std::vector<std::string> harm;
  std::vector<std::string> shownBy;
  std::vector<Effect> effects;
  std::vector<Step> ownership;
  std::vector<Difference> state;
  EventIndex landed = 0;
  bool operator==(const Finding&) const = default;
};

struct Requirement {
  std::string text;
  Grade grade{};
  std::string schedules;
  std::string limit;
  bool operator==(const Requirement&) const = default;
};

struct Exploration {
  std::vector<Boundary> boundaries;
  std::vector<Verdict> verdicts;
  std::vector<Finding> findings;
  std::uint64_t skipped = 0;
  std::string shortfall;
  std::vector<Requirement> requirements;
  std::vector<std::string> remarks;
  std::vector<Finding> kept;
  bool partial = false;
  std::uint32_t shardCount = 0;
  std::vector<std::uint32_t> shards;
  bool operator==(const Exploration&) const = default;
};

}  // namespace halfdone
