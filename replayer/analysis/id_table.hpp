#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>
#include <vector>

namespace halfdone {

// Values by id, in order of first appearance. A run counts its ids up from 1, so most are found by
// position; a file may say otherwise, and those are hashed.
template <typename T>
class IdTable {
 public:
  using Entry = std::pair<const std::uint32_t, T>;

  IdTable() = default;
  IdTable(IdTable&&) noexcept = default;

  T& operator[](std::uint32_t id) {
    if (T* known = find(id)) {
      return *known;
    }
    T& added = entries_.emplace_back(id, T{}).second;
    if (id > kMostGaps * entries_.size()) {
      return *(scattered_[id] = &added);
    }
    by_position_.resize(std::max<std::size_t>(by_position_.size(), id + 1));
    return *(by_position_[id] = &added);
  }

  // Null if there is none.
  [[nodiscard]] const T* find(std::uint32_t id) const { return locate(id); }
  T* find(std::uint32_t id) { return locate(id); }

  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }
  auto begin() { return entries_.begin(); }
  auto end() { return entries_.end(); }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] bool empty() const { return entries_.empty(); }

 private:
  static constexpr std::size_t kMostGaps = 16;

  [[nodiscard]] T* locate(std::uint32_t id) const {
    if (id < by_position_.size() && by_position_[id] != nullptr) {
      return by_position_[id];
    }
    const auto found = scattered_.find(id);
    return found != scattered_.end() ? found->second : nullptr;
  }

  std::deque<Entry> entries_;
  std::vector<T*> by_position_;
  std::unordered_map<std::uint32_t, T*> scattered_;
};

}  // namespace halfdone
