#include "replayer/world/log.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "recorder/probe/journal.hpp"
#include "recorder/probe/sys.hpp"

namespace halfdone::world {

using probe::sys;

Log::Log(const char* path) {
  const long file = sys(SYS_open, path, O_RDONLY | O_CLOEXEC);
  const long address =
      sys(SYS_mmap, nullptr, sys(SYS_lseek, file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
  sys(SYS_close, file);
  if (probe::failed(address)) {
    probe::journal::notice(NoticeKind::divergence, "the probe could not read its log");
    sys(SYS_exit_group, probe::kFailedStatus);
  }
  const auto* base = reinterpret_cast<const char*>(address);
  header_ = reinterpret_cast<const LogHeader*>(base);
  stretch_ = base + sizeof(LogHeader);
  end_ = stretch_ + header_->records_size;
  index_ = {reinterpret_cast<const LogIndexEntry*>(base + header_->index_offset),
            header_->index_count};
  find_next();
}

void Log::find_next() {
  next_ = stretch_;
  while (next_ < end_ && !is_ordered(record_at(next_)->event().kind)) {
    next_ = after(next_);
  }
}

void Log::advance() {
  ++taken_;
  stretch_ = after(next_);
  find_next();
}

std::optional<Nanoseconds> Log::take_clock(clockid_t clock) {
  const char*& cursor = clock_cursors_[std::min<std::size_t>(clock, clock_cursors_.size() - 1)];
  for (const char* at = std::max(cursor, stretch_); at < next_; at = after(at)) {
    const Event event = record_at(at)->event();
    if (event.kind == EventKind::clock && event.subject == static_cast<std::uint32_t>(clock)) {
      cursor = after(at);
      return event.value;
    }
  }
  return std::nullopt;
}

std::optional<Nanoseconds> Log::clock_after_next() const {
  for (const char* at = next_; at < end_; at = after(at)) {
    if (record_at(at)->event().kind == EventKind::clock) {
      return record_at(at)->event().value;
    }
  }
  return std::nullopt;
}

const probe::Record* Log::take_keyed(std::int64_t key) {
  const auto entries = std::ranges::equal_range(index_, key, {}, &LogIndexEntry::key);
  if (entries.empty() || keyed_taken_[key] == entries.size()) {
    return nullptr;
  }
  const auto ordinal = static_cast<std::ptrdiff_t>(keyed_taken_[key]++);
  return record_at(reinterpret_cast<const char*>(header_) + entries[ordinal].offset);
}

const probe::Record* Log::first_keyed(std::int64_t key) const {
  const auto entry = std::ranges::lower_bound(index_, key, {}, &LogIndexEntry::key);
  return entry != index_.end() && entry->key == key
             ? record_at(reinterpret_cast<const char*>(header_) + entry->offset)
             : nullptr;
}

}  // namespace halfdone::world
