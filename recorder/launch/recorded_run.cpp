#include "recorder/launch/recorded_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace halfdone {
namespace {

// The count is the file's word.
constexpr EventIndex kMostReserved = EventIndex{1} << 26;

template <typename T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

}  // namespace

RecordedRun RecordedRun::outline(const Reader& reader, RunId id) {
  const auto found = std::ranges::find(reader.runs(), id, &Run::id);
  if (found == reader.runs().end()) {
    throw std::runtime_error(fmt::format("the recording ends before its run {}", id));
  }
  RecordedRun whole;
  whole.take(*found);
  for (const Process& process : reader.processes(id)) {
    whole.take(process);
    whole.take(process.id, reader.definitions(id, process.id));
  }
  whole.file_ = &reader;
  return whole;
}

RecordedRun RecordedRun::read(const Reader& reader, RunId id) {
  RecordedRun whole = outline(reader, id);
  for (auto& [process, one] : whole.processes) {
    EventList& all = one.events;
    all.reserve(std::min(reader.event_count(id, process), kMostReserved));
    whole.for_each_block(process, [&](const EventList& events) { all.add(events); });
  }
  whole.file_ = nullptr;
  return whole;
}

void RecordedRun::for_each_block(ProcessId process,
                                 const std::function<void(const EventList&)>& visit) const {
  if (file_ != nullptr) {
    file_->for_each_block(run.id, process, visit);
  } else {
    visit(processes.at(process).events);
  }
}

void RecordedRun::take(const Run& whole) {
  run = whole;
  if (next_ != nullptr) {
    next_->take(whole);
  }
}

void RecordedRun::take(const Process& process) {
  processes[process.id].process = process;
  if (next_ != nullptr) {
    next_->take(process);
  }
}

void RecordedRun::take(ProcessId process, const Definitions& definitions) {
  Definitions& all = processes[process].definitions;
  append(all.notices, definitions.notices);
  if (keep_ == Keep::everything) {
    append(all.stacks, definitions.stacks);
    append(all.tasks, definitions.tasks);
    append(all.threads, definitions.threads);
    append(all.resources, definitions.resources);
    append(all.variables, definitions.variables);
    append(all.contracts, definitions.contracts);
    append(all.functions, definitions.functions);
  }
  if (next_ != nullptr) {
    next_->take(process, definitions);
  }
}

void RecordedRun::take(ProcessId process, const EventList& events) {
  if (keep_ == Keep::everything) {
    processes[process].events.add(events);
  }
  if (next_ != nullptr) {
    next_->take(process, events);
  }
}

void RecordedRun::copy_to(RunSink& sink) const {
  sink.take(run);
  for (const auto& [id, one] : processes) {
    sink.take(one.process);
    sink.take(id, one.definitions);
    sink.take(id, one.events);
  }
}

std::vector<const RecordedProcess*> RecordedRun::fork_chain(ProcessId id) const {
  std::vector<const RecordedProcess*> chain;
  for (auto found = processes.find(id); found != processes.end();) {
    const Process& process = found->second.process;
    chain.insert(chain.begin(), &found->second);
    found = process.forked ? processes.find(process.parent) : processes.end();
  }
  return chain;
}

const RecordedProcess* RecordedRun::launched_root(ProcessId id) const {
  for (auto found = processes.find(id); found != processes.end();) {
    const Process& process = found->second.process;
    if (process.launched) {
      return &found->second;
    }
    found = process.parent < found->first ? processes.find(process.parent) : processes.end();
  }
  return nullptr;
}

const RecordedProcess* RecordedRun::with_lineage(std::uint64_t lineage) const {
  // A launcher that the probe cannot enter gives all of its children one lineage.
  const RecordedProcess* found = nullptr;
  for (const auto& [id, one] : processes) {
    if (one.process.lineage == lineage && (found == nullptr || found->process.tasks == 0)) {
      found = &one;
    }
  }
  return found;
}

std::vector<Notice> RecordedRun::notices() const {
  std::vector<Notice> all = run.notices;
  for (const auto& [id, one] : processes) {
    append(all, one.definitions.notices);
  }
  std::set<std::string> seen;
  std::erase_if(all, [&](const Notice& notice) { return !seen.insert(notice.text).second; });
  return all;
}

}  // namespace halfdone
