#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>

#include "recorder/probe/hash.hpp"

namespace halfdone::world {

// Removes the first component from `path` and returns it; empty when there is none left.
inline std::string_view take_name(std::string_view& path) {
  path.remove_prefix(std::min(path.find_first_not_of('/'), path.size()));
  const std::string_view name = path.substr(0, path.find('/'));
  path.remove_prefix(name.size());
  return name;
}

inline std::string_view last_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

inline std::string_view parent_of(std::string_view path) {
  return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}

// Both are canonical, and a folder is within itself.
inline bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder == "/" || path[folder.size()] == '/');
}

// A Bloom filter of the last components of changed paths. Names, unlike whole paths, survive "..",
// doubled slashes and linked folders. A name's bits share one word, so adding it is atomic.
class TouchedNames {
 public:
  explicit TouchedNames(std::span<std::atomic<std::uint64_t>> words) : words_(words) {}

  void add(std::string_view name) {
    for (const std::string_view added : {name, std::string_view()}) {
      const std::uint64_t hash = probe::mix(seed, added);
      word(hash).fetch_or(bits(hash));
    }
  }

  // No path has an empty component, so that name stands for "anything".
  [[nodiscard]] bool holds_any() const { return may_hold({}); }

  [[nodiscard]] bool may_hold(std::string_view name) const {
    const std::uint64_t hash = probe::mix(seed, name);
    return (word(hash).load() & bits(hash)) == bits(hash);
  }

  [[nodiscard]] bool may_hold_part_of(std::string_view path) const {
    for (auto name = take_name(path); !name.empty(); name = take_name(path)) {
      if (may_hold(name)) {
        return true;
      }
    }
    return false;
  }

 private:
  static constexpr std::uint64_t seed = 0xcbf29ce484222325;

  static std::uint64_t bits(std::uint64_t hash) {
    return 1UL << (hash & 63) | 1UL << (hash >> 6 & 63) | 1UL << (hash >> 12 & 63);
  }
  [[nodiscard]] std::atomic<std::uint64_t>& word(std::uint64_t hash) const {
    return words_[(hash >> 32) % words_.size()];
  }

  std::span<std::atomic<std::uint64_t>> words_;
};

}  // namespace halfdone::world
