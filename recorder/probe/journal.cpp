#include "recorder/probe/journal.hpp"

#include <cerrno>
#include <ctime>
#include <unordered_set>

#include "recorder/probe/busy.hpp"
#include "recorder/probe/hash.hpp"
#include "recorder/probe/sys.hpp"

namespace halfdone::probe::journal {
namespace {

Control* control = nullptr;
Slot* slot = nullptr;
std::uint64_t written = 0;
std::size_t room = 0;  // known to be free, and in one piece
EventKind first_wanted{};

void wait_for_supervisor() {
  const timespec pause{.tv_nsec = 100'000};
  sys(SYS_nanosleep, &pause, nullptr);
  if (control->abandoned.load() || sys(SYS_kill, control->supervisor, 0) == -ESRCH) {
    slot->drained.store(written);
  }
}

[[gnu::noinline]] void put_in_pieces(const char* bytes, std::size_t size) {
  while (size > 0) {
    slot->written.store(written, std::memory_order_release);
    const std::size_t at = written % kRingSize;
    const std::size_t unused = kRingSize - (written - slot->drained.load());
    room = std::min(unused, kRingSize - at);
    if (room == 0) {
      wait_for_supervisor();
      continue;
    }
    const std::size_t piece = std::min(size, room);
    std::memcpy(slot->ring + at, bytes, piece);
    written += piece;
    room -= piece;
    bytes += piece;
    size -= piece;
  }
}

inline void put(const void* bytes, std::size_t size) {
  if (size > room) [[unlikely]] {
    put_in_pieces(static_cast<const char*>(bytes), size);
    return;
  }
  std::memcpy(slot->ring + (written % kRingSize), bytes, size);
  written += size;
  room -= size;
}

inline void put_record(const Record& record, Buffers buffers, std::size_t count,
                       std::string_view tail) {
  const BusyScope busy;
  // The halfdone process read these lines last, on another core.
  constexpr std::size_t kAhead = 512;
  __builtin_prefetch(slot->ring + ((written + kAhead) % kRingSize), 1);
  put(&record, sizeof record);
  for_each_piece(buffers, count, [](std::span<char> piece) { put(piece.data(), piece.size()); });
  if (!tail.empty()) {
    put(tail.data(), tail.size());
  }
  slot->written.store(written, std::memory_order_release);
}

bool wanted(EventKind kind) {
  return kind >= first_wanted || (kind >= EventKind::exec && kind <= EventKind::exit) ||
         kind == EventKind::hang || kind == EventKind::inject;
}

}  // namespace

void open(Control& shared_control, Slot& own_slot) {
  control = &shared_control;
  slot = &own_slot;
  written = 0;
  room = 0;
  first_wanted = control->outcome_only ? EventKind::failure : EventKind{};
}

void write(const Event& event) {
  if (wanted(event.kind)) {
    put_record(Record::of(event, event.data.size()), {}, 0, event.data);
  }
}

void write(const Event& event, Buffers buffers, std::size_t count) {
  if (wanted(event.kind)) {
    put_record(Record::of(event, count + event.data.size()), buffers, count, event.data);
  }
}

void define(Definition what, const Event& fields) {
  Record record = Record::of(fields, fields.data.size());
  record.kind = static_cast<std::uint8_t>(what);
  put_record(record, {}, 0, fields.data);
}

void notice(NoticeKind kind, std::string_view text) {
  struct Said : std::unordered_set<std::uint64_t> {};
  if (immortal<Said>().insert(mix(0, text)).second) {
    define(Definition::notice, {.call = static_cast<std::uint16_t>(kind), .data = text});
  }
}

}  // namespace halfdone::probe::journal
