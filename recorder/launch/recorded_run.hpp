#pragma once

#include <map>
#include <vector>

#include "formats/event_list.hpp"
#include "formats/model.hpp"
#include "formats/reader.hpp"

namespace halfdone {

// Takes a run as it is recorded. A run or process may be given again; the last one counts.
class RunSink {
 public:
  virtual ~RunSink() = default;
  virtual void take(const Run& run) = 0;
  virtual void take(const Process& process) = 0;
  virtual void take(ProcessId process, const Definitions& definitions) = 0;
  virtual void take(ProcessId process, const EventList& events) = 0;
};

struct RecordedProcess {
  Process process;
  Definitions definitions;
  EventList events;
};

// A run in memory, which passes on what it takes if it is given somewhere to.
class RecordedRun final : public RunSink {
 public:
  enum class Keep : std::uint8_t { everything, summary };

  explicit RecordedRun(Keep keep = Keep::everything, RunSink* next = nullptr)
      : keep_(keep), next_(next) {}
  static RecordedRun read(const Reader& reader, RunId id);
  // Leaves the events in the file, where only for_each_block finds them. It borrows the reader.
  static RecordedRun outline(const Reader& reader, RunId id);

  void for_each_block(ProcessId process, const std::function<void(const EventList&)>& visit) const;

  void take(const Run& whole) override;
  void take(const Process& process) override;
  void take(ProcessId process, const Definitions& definitions) override;
  void take(ProcessId process, const EventList& events) override;

  void copy_to(RunSink& sink) const;

  // The process, after those that it was forked from.
  [[nodiscard]] std::vector<const RecordedProcess*> fork_chain(ProcessId id) const;
  // It or its nearest ancestor that a launcher started, or null.
  [[nodiscard]] const RecordedProcess* launched_root(ProcessId id) const;
  [[nodiscard]] const RecordedProcess* with_lineage(std::uint64_t lineage) const;
  // The run's own and those of all its processes, each once.
  [[nodiscard]] std::vector<Notice> notices() const;

  Run run;
  std::map<ProcessId, RecordedProcess> processes;

 private:
  Keep keep_;
  RunSink* next_;
  const Reader* file_ = nullptr;
};

}  // namespace halfdone
