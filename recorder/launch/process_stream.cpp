#include "recorder/launch/process_stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "formats/container.hpp"
#include "recorder/probe/contract_text.hpp"

namespace halfdone {
namespace {

using probe::Definition;
using probe::Record;
using probe::take_field;

constexpr std::size_t kBlockBytes = std::size_t{4} << 20;

std::uint32_t high(std::int64_t value) { return static_cast<std::uint64_t>(value) >> 32; }
std::uint32_t low(std::int64_t value) { return static_cast<std::uint32_t>(value); }

Command parse_command(std::string_view fields) {
  Command command;
  auto count = std::ranges::count(fields, '\0');
  command.directory = take_field(fields);
  command.executable = take_field(fields);
  while (--count > 0) {
    command.arguments.push_back(take_field(fields));
  }
  return command;
}

[[noreturn]] void refuse_damage() {
  throw std::runtime_error("the program has overwritten the probe's memory");
}

}  // namespace

std::size_t ProcessStream::drain(probe::Slot& slot) {
  const std::uint64_t from = slot.drained.load(std::memory_order_relaxed);
  const std::uint64_t size = slot.written.load(std::memory_order_acquire) - from;
  if (size > probe::kRingSize) {
    refuse_damage();
  }
  const std::size_t at = from % probe::kRingSize;
  const std::size_t first = std::min<std::size_t>(size, probe::kRingSize - at);
  unparsed_.append(slot.ring + at, first).append(slot.ring, size - first);
  slot.drained.store(from + size, std::memory_order_release);
  parse();
  return size;
}

void ProcessStream::parse() {
  std::size_t at = 0;
  while (unparsed_.size() - at >= sizeof(Record)) {
    const auto* record = reinterpret_cast<const Record*>(&unparsed_[at]);
    if (record->size > kMaxEventData) {
      throw std::runtime_error(
          fmt::format("the program moved more than {} MiB in one call, which "
                      "is more than a recording can hold",
                      kMaxEventData >> 20));
    }
    if (unparsed_.size() - at - sizeof(Record) < record->size) {
      break;
    }
    if (record->kind < kEventKindCount) {
      take_event(record->event());
    } else {
      take_definition(static_cast<Definition>(record->kind), record->event());
    }
    at += sizeof(Record) + record->size;
  }
  unparsed_.erase(0, at);
}

void ProcessStream::take_event(const Event& event) {
  events_.add(event);
  ++events_taken_;
  if (event.kind == EventKind::exit && process_.ending.how == Ending::How::unknown) {
    process_.ending = {Ending::How::exited, static_cast<std::int32_t>(event.detail)};
  } else if (event.kind == EventKind::hang) {
    process_.ending = {Ending::How::hung};
  } else if (event.kind == EventKind::exec) {
    executing_ = event.value == 0 ? event.data : "";
  } else if (event.kind == EventKind::reap && event.data.size() >= sizeof(probe::Reaped)) {
    probe::Reaped child{};
    std::memcpy(&child, event.data.data(), sizeof child);
    reaped_[child.pid] = child.status;
  }
}

void ProcessStream::take_definition(Definition what, const Event& fields) {
  std::string_view text = fields.data;
  const auto stable_hash = static_cast<std::uint64_t>(fields.detail);
  const auto has = [&](std::uint16_t flag) { return (fields.call & flag) != 0; };
  switch (what) {
    case Definition::process:
      process_ = {.id = process_.id,
                  .parent = fields.subject,
                  .forked = has(probe::kForked),
                  .pid = static_cast<int>(fields.value),
                  .lineage = stable_hash,
                  .command = parse_command(text),
                  .native = has(probe::kNative),
                  .launched = has(probe::kLaunched)};
      return;
    case Definition::stack: {
      std::string file = take_field(text);
      definitions_.stacks.push_back({fields.subject,
                                     high(fields.value),
                                     stable_hash,
                                     {std::move(file), low(fields.value), std::string(text),
                                      static_cast<Origin>(fields.call)}});
      return;
    }
    case Definition::task:
      process_.tasks += has(probe::kRenamed) ? 0 : 1;
      definitions_.tasks.push_back({fields.subject, low(fields.value), high(fields.value),
                                    stable_hash, std::string(text), has(probe::kInferred),
                                    has(probe::kUncancellable), has(probe::kHasCanceller)});
      return;
    case Definition::thread:
      definitions_.threads.push_back({fields.subject, low(fields.value)});
      return;
    case Definition::resource:
      definitions_.resources.push_back({fields.subject, static_cast<ResourceType>(fields.call),
                                        static_cast<Endpoint>(fields.value), std::string(text)});
      return;
    case Definition::variable: {
      const std::size_t equals = text.find('=');
      Variable& variable = definitions_.variables.emplace_back();
      variable.name = text.substr(0, equals);
      if (equals != std::string_view::npos) {
        variable.value = text.substr(equals + 1);
      }
      return;
    }
    case Definition::notice:
      definitions_.notices.push_back({static_cast<NoticeKind>(fields.call), std::string(text)});
      return;
    case Definition::contract:
      if (!text.empty()) {
        definitions_.contracts.push_back(probe::take_contract(text));
      }
      return;
    case Definition::takeover:
      process_.modelledFrom = events_taken_;
      return;
    case Definition::function: {
      Function function{fields.subject, take_field(text)};
      while (!text.empty()) {
        function.contracts.push_back(std::stoul(take_field(text)));
      }
      definitions_.functions.push_back(std::move(function));
      return;
    }
  }
  refuse_damage();
}

bool ProcessStream::is_full() const { return events_.bytes() >= kBlockBytes; }

// Definitions go first, so that a file cut short has no event that refers to nothing.
void ProcessStream::flush(RunSink& sink) {
  if (process_.pid == 0) {
    return;
  }
  // The count of tasks alone is not worth a chunk each time.
  flushed_.tasks =
      flushed_.tasks > 0 && process_.ending == Ending{} ? process_.tasks : flushed_.tasks;
  if (process_ != flushed_) {
    sink.take(flushed_ = process_);
  }
  if (definitions_ != Definitions{}) {
    sink.take(process_.id, std::exchange(definitions_, {}));
  }
  if (!events_.empty()) {
    sink.take(process_.id, events_);
    events_.clear();
  }
}

}  // namespace halfdone
