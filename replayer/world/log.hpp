#pragma once

#include <array>
#include <ctime>
#include <optional>
#include <span>
#include <unordered_map>

#include "replayer/world/brief.hpp"

namespace halfdone::world {

// A recorded process's inputs. Ordered ones are taken one after another. Clock readings belong to
// the stretch between two of those, and keyed ones to their key alone, so a program that reads the
// clock or a file once more or less still finds all else where it was.
class Log {
 public:
  explicit Log(const char* path);

  [[nodiscard]] const LogHeader& header() const { return *header_; }

  // The next ordered input, or null at the end.
  [[nodiscard]] const probe::Record* peek() const {
    return next_ < end_ ? record_at(next_) : nullptr;
  }
  void advance();
  [[nodiscard]] std::uint64_t position() const { return taken_; }

  std::optional<Nanoseconds> take_clock(clockid_t clock);
  // The first reading after the next ordered input.
  [[nodiscard]] std::optional<Nanoseconds> clock_after_next() const;

  const probe::Record* take_keyed(std::int64_t key);
  // The first with this key, whether or not it has been taken.
  [[nodiscard]] const probe::Record* first_keyed(std::int64_t key) const;

  // All records after the last ordered input that was taken.
  class Rest {
   public:
    Rest() = default;
    explicit Rest(const Log& log) : at_(log.stretch_), end_(log.end_) {}

    [[nodiscard]] bool empty() const { return at_ >= end_; }
    [[nodiscard]] Event front() const { return record_at(at_)->event(); }
    void pop_front() { at_ = after(at_); }

   private:
    const char* at_ = nullptr;
    const char* end_ = nullptr;
  };

 private:
  static const probe::Record* record_at(const char* at) {
    return reinterpret_cast<const probe::Record*>(at);
  }
  static const char* after(const char* at) {
    return at + sizeof(probe::Record) + record_at(at)->size;
  }
  void find_next();

  const LogHeader* header_ = nullptr;
  const char* stretch_ = nullptr;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  std::uint64_t taken_ = 0;
  std::array<const char*, 16> clock_cursors_{};
  std::span<const LogIndexEntry> index_;
  std::unordered_map<std::int64_t, std::size_t> keyed_taken_;
};

}  // namespace halfdone::world
