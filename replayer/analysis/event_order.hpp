#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "formats/model.hpp"

// Searching and sorting by event, without the logarithm that a long run would feel.
namespace halfdone {

// As upper_bound. What a long run holds is spread evenly over it, so this begins where the event
// would lie, and mostly takes a few steps whatever the length.
template <typename Items, typename Position>
auto first_after(const Items& items, EventIndex event, Position position) {
  const auto at = [&](std::ptrdiff_t index) -> EventIndex {
    return std::invoke(position, items[index]);
  };
  const std::ptrdiff_t count = std::ssize(items);
  if (count == 0 || event < at(0) || event >= at(count - 1)) {
    return count == 0 || event < at(0) ? items.begin() : items.end();
  }
  const double share =
      static_cast<double>(event - at(0)) / static_cast<double>(at(count - 1) - at(0));
  auto low = static_cast<std::ptrdiff_t>(share * static_cast<double>(count - 1));
  std::ptrdiff_t high = low;
  for (std::ptrdiff_t step = 1; at(low) > event; step *= 2) {
    high = low;
    low = std::max<std::ptrdiff_t>(low - step, 0);
  }
  for (std::ptrdiff_t step = 1; at(high) <= event; step *= 2) {
    low = high;
    high = std::min(high + step, count - 1);
  }
  return std::ranges::upper_bound(items.begin() + low, items.begin() + high, event, {}, position);
}

// As stable_sort, for a few lists that are each in order and have been put end to end.
template <typename Item, typename Position = std::identity>
void merge_in_order(std::vector<Item>& items, Position position = {}) {
  const auto end_of_list = [&](auto from) {
    return std::ranges::is_sorted_until(from, items.end(), {}, position);
  };
  while (end_of_list(items.begin()) != items.end()) {
    for (auto first = items.begin(); first != items.end();) {
      const auto second = end_of_list(first);
      first = std::ranges::inplace_merge(first, second, end_of_list(second), {}, position);
    }
  }
}

}  // namespace halfdone
