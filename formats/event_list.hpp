#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "formats/event.hpp"

namespace halfdone {

// Consecutive events of one process, owning their data. Adding invalidates the data of events
// taken out earlier.
class EventList {
 public:
  void add(const Event& event) {
    rows_.push_back(
        {event.value, event.detail, data_.size(), event.subject, event.call, event.kind});
    data_.append(event.data);
  }

  void add(const EventList& more) {
    const std::size_t first = rows_.size();
    rows_.insert(rows_.end(), more.rows_.begin(), more.rows_.end());
    for (std::size_t index = first; index < rows_.size(); ++index) {
      rows_[index].offset += data_.size();
    }
    data_ += more.data_;
  }

  Event operator[](std::size_t index) const {
    const Row& row = rows_[index];
    const std::size_t end = index + 1 < rows_.size() ? rows_[index + 1].offset : data_.size();
    return {row.kind,  row.call,   row.subject,
            row.value, row.detail, {data_.data() + row.offset, end - row.offset}};
  }

  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  [[nodiscard]] bool empty() const { return rows_.empty(); }
  [[nodiscard]] std::size_t bytes() const { return (rows_.size() * sizeof(Row)) + data_.size(); }

  void reserve(std::size_t events) { rows_.reserve(events); }

  void clear() {
    rows_.clear();
    data_.clear();
  }

  bool operator==(const EventList&) const = default;

 private:
  struct Row {
    std::int64_t value;
    std::int64_t detail;
    std::size_t offset;
    std::uint32_t subject;
    std::uint16_t call;
    EventKind kind;
    bool operator==(const Row&) const = default;
  };

  std::vector<Row> rows_;
  std::string data_;
};

}  // namespace halfdone
