#include "replayer/runs/log_file.hpp"

#include <algorithm>
#include <fstream>
#include <set>
#include <unordered_map>

#include "recorder/launch/descriptor.hpp"
#include "recorder/probe/backend.hpp"
#include "replayer/world/brief.hpp"

namespace halfdone {
namespace {

class LogWriter {
 public:
  explicit LogWriter(const std::filesystem::path& path)
      : path_(path), file_(path, std::ios::binary) {
    put(&header, sizeof header);
  }

  void add(const Event& event) {
    if (is_keyed(event.kind)) {
      index_.push_back({event.detail, size_});
    }
    header.spins = header.spins || event.kind == EventKind::preempt ||
                   (event.kind == EventKind::signal &&
                    event.detail == static_cast<std::int64_t>(probe::Delivery::whileSpinning));
    header.has_signals = header.has_signals || event.kind == EventKind::signal;
    const probe::Record record = probe::Record::of(event, event.data.size());
    put(&record, sizeof record);
    put(event.data.data(), event.data.size());
  }

  void finish() {
    header.records_size = size_ - sizeof header;
    const std::uint64_t padding = 0;
    put(&padding, sizeof padding - (size_ % sizeof padding));
    header.index_offset = size_;
    header.index_count = index_.size();
    std::ranges::sort(index_);
    put(index_.data(), index_.size() * sizeof(world::LogIndexEntry));
    flush();
    file_.seekp(0).write(reinterpret_cast<const char*>(&header), sizeof header).flush();
    checked(file_ ? 0 : -1, "cannot write " + path_.string());
  }

  world::LogHeader header;

 private:
  void put(const void* bytes, std::size_t size) {
    constexpr std::size_t kBatch = std::size_t{1} << 18;
    batch_.append(static_cast<const char*>(bytes), size);
    size_ += size;
    if (batch_.size() >= kBatch) {
      flush();
    }
  }
  void flush() {
    file_.write(batch_.data(), std::ssize(batch_));
    batch_.clear();
  }

  std::filesystem::path path_;
  std::ofstream file_;
  std::string batch_;
  std::uint64_t size_ = 0;
  std::vector<world::LogIndexEntry> index_;
};

// The receives that the next transfer on the same resource continues.
std::set<std::size_t> find_continued(const EventList& events) {
  std::set<std::size_t> continued;
  std::unordered_map<ResourceId, std::size_t> last_receive;
  for (std::size_t index = 0; index < events.size(); ++index) {
    const Event event = events[index];
    if (event.kind == EventKind::send) {
      last_receive.erase(event.subject);
    } else if (event.kind == EventKind::receive && event.value > 0) {
      if (const auto [last, first] = last_receive.try_emplace(event.subject, index); !first) {
        continued.insert(std::exchange(last->second, index));
      }
    }
  }
  return continued;
}

}  // namespace

void write_replay_log(const std::filesystem::path& path, const RecordedRun& run,
                      ProcessId process) {
  LogWriter log(path);
  const std::vector<const RecordedProcess*> chain = run.fork_chain(process);
  for (std::size_t link = 0; link < chain.size(); ++link) {
    const std::int64_t child = link + 1 < chain.size() ? chain[link + 1]->process.pid : 0;
    bool forked = false;
    run.for_each_block(chain[link]->process.id, [&](const EventList& events) {
      for (std::size_t index = 0; index < events.size() && !forked; ++index) {
        const Event event = events[index];
        forked = event.kind == EventKind::spawn && child != 0 && event.value == child;
        if (!forked && (event.kind <= EventKind::fileHash || event.kind == EventKind::close)) {
          log.add(event);
        }
      }
    });
    log.header.ending = chain[link]->process.ending;
  }
  log.finish();
}

void write_steering_log(const std::filesystem::path& path, const RecordedProcess& process,
                        ThreadId thread) {
  LogWriter log(path);
  std::set<ResourceId> streams;
  for (const Resource& resource : process.definitions.resources) {
    if (resource.type == ResourceType::stream || resource.type == ResourceType::pipe) {
      streams.insert(resource.id);
    }
  }
  const std::set<std::size_t> continued = find_continued(process.events);
  ThreadId running = 1;
  bool disturbed = false;
  for (std::size_t index = 0; index < process.events.size(); ++index) {
    Event event = process.events[index];
    running = event.kind == EventKind::threadSwitch ? event.subject : running;
    if (event.kind == EventKind::receive) {
      event.detail =
          continued.contains(index) && streams.contains(event.subject) ? world::kContinued : 0;
      event.data = {};
    }
    disturbed = disturbed || (running != thread && event.kind < EventKind::exit);
    if (running == thread && event.kind == EventKind::poll && event.call != 0 &&
        !std::exchange(disturbed, false)) {
      event.call = world::kUndisturbed;
    }
    const bool steers = event.kind == EventKind::receive ||
                        (event.kind == EventKind::poll && event.call != 0) ||
                        (event.kind == EventKind::clock && event.subject == CLOCK_MONOTONIC);
    if ((steers && running == thread && !process.process.native) ||
        world::is_kept_from_baseline(event.kind, event.call, event.subject)) {
      log.add(event);
    }
  }
  log.finish();
}

}  // namespace halfdone
