#include "replayer/analysis/state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "replayer/analysis/kinds.hpp"
#include "replayer/analysis/text.hpp"

namespace halfdone {
namespace {

constexpr std::size_t kMostDifferences = 4;

std::string value_at(const Snapshot& snapshot, std::string_view path) {
  const auto found = snapshot.find(path);
  return found != snapshot.end() ? found->second : std::string();
}

std::optional<long> count_in(std::string_view value) {
  long count = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), count);
  const std::string_view rest(end, value.data() + value.size());
  return error == std::errc() && (rest.empty() || rest.starts_with(" item")) ? std::optional(count)
                                                                             : std::nullopt;
}

bool is_container(std::string_view value) {
  return count_in(value) && value.find(' ') != value.npos;
}

bool is_fraction(std::string_view value) {
  return !value.empty() && value.find_first_not_of("-.0123456789e") == value.npos &&
         !count_in(value);
}

bool is_inside(std::string_view path, std::string_view owner) {
  return path.size() > owner.size() && path.starts_with(owner) &&
         (path[owner.size()] == '.' || path[owner.size()] == '[');
}

// A new object is one difference, not one for each of its fields.
bool is_field_of_new_object(const States& states, std::string_view path) {
  const std::string_view owner = path.substr(0, path.rfind('.'));
  return owner != path && states.now.contains(owner) && !states.before.contains(owner) &&
         !states.after.contains(owner);
}

// A whole operation leaves it as it found it.
bool is_restored(const Difference& one) { return one.before == one.after; }

auto rank(const Difference& one) {
  return std::tuple(!is_restored(one), one.before.empty(), !is_container(one.now),
                    !count_in(one.now),
                    std::ranges::count(one.path, '.') + std::ranges::count(one.path, '['));
}

void keep_best(std::vector<Difference>& all, std::size_t most) {
  std::ranges::stable_sort(all, {}, rank);
  std::vector<Difference> kept;
  for (Difference& one : all) {
    // An object that was replaced stands for its fields.
    if (kept.size() < most && std::ranges::none_of(kept, [&](const Difference& other) {
          return !is_container(other.now) && is_inside(one.path, other.path);
        })) {
      kept.push_back(std::move(one));
    }
  }
  all = std::move(kept);
}

// Where the outermost method of the object that has this field was waiting.
std::string site_of_owner(const Finding& finding, const Snapshot& now, std::string_view path,
                          std::string_view directory) {
  for (std::size_t cut = path.rfind('.'); cut != path.npos && cut > 0;
       cut = path.rfind('.', cut - 1)) {
    const std::string owner = value_at(now, path.substr(0, cut));
    const std::string prefix =
        owner.starts_with('<') ? owner.substr(1, owner.size() - 2) + '.' : "?";
    for (const Frame& frame : finding.stack | std::views::reverse) {
      if (frame.origin != Origin::runtime && frame.function.starts_with(prefix)) {
        return describe_place(frame, directory);
      }
    }
  }
  return {};
}

}  // namespace

Snapshot read_snapshot(const EventList& events, std::uint32_t snapshot) {
  Snapshot found;
  for (std::size_t index = 0; index < events.size(); ++index) {
    const Event event = events[index];
    const std::size_t split =
        event.kind == EventKind::state ? event.data.find('\0') : event.data.npos;
    if (split != event.data.npos && event.subject == snapshot) {
      found.emplace(event.data.substr(0, split), event.data.substr(split + 1));
    }
  }
  return found;
}

std::vector<Difference> compare(const States& states) {
  std::vector<Difference> neither;
  std::vector<Difference> done;
  std::vector<Difference> not_done;
  for (const auto& [path, now] : states.now) {
    Difference one{path, value_at(states.before, path), value_at(states.after, path), now};
    // Such as a port or a time, which is another in each run.
    if (one.before != value_at(states.before_in_baseline, path) ||
        (is_fraction(now) && !is_restored(one) && now != one.before && now != one.after)) {
      continue;
    }
    if (now != one.before && now != one.after) {
      if (value_at(states.when_clean, path) != now && !is_field_of_new_object(states, path)) {
        neither.push_back(std::move(one));
      }
    } else if (!is_restored(one) && !one.before.empty()) {
      (now == one.after ? done : not_done).push_back(std::move(one));
    }
  }
  keep_best(neither, kMostDifferences);
  // No one object is in between, but together they are.
  if (neither.empty() && !done.empty()) {
    keep_best(done, kMostDifferences / 2);
    keep_best(not_done, kMostDifferences / 2);
    done.insert(done.end(), not_done.begin(), not_done.end());
    return done;
  }
  return neither;
}

std::string describe_difference(const Difference& one) {
  if (one.before.empty() && one.after.empty()) {
    return fmt::format("{}: {}, which only the cancelled run has", one.path, one.now);
  }
  const auto shown = [](const std::string& value) {
    return value.empty() ? "absent" : value.c_str();
  };
  return fmt::format("{}: {} before, {} after, {} now", one.path, shown(one.before),
                     shown(one.after), one.now);
}

void explain(Finding& finding, const States& states, bool hung, TaskId task,
             std::string_view directory) {
  finding.state = compare(states);
  if (!finding.leaks.empty()) {
    // Beside the ledger's account, only what a whole operation would have put back adds to it.
    std::erase_if(finding.state,
                  [](const Difference& one) { return !is_restored(one) || one.before.empty(); });
  }
  if (finding.state.empty() || !finding.leaks.empty()) {
    return;
  }
  const Difference& first = finding.state.front();
  const std::optional<long> before = count_in(first.before);
  const std::optional<long> now = count_in(first.now);
  if (is_restored(first) && (hung || (now && finding.kind == kind::kBrokenInvariant))) {
    finding.kind = kind::kLeakedResource;
  } else if (first.now == first.after && is_container(first.now) && now < before) {
    finding.kind = kind::kLostInput;
  }
  for (const Difference& one : finding.state) {
    finding.leaks.push_back({.resource = one.path,
                             .summary = describe_difference(one),
                             .fate = Fate::leaked,
                             .task = task,
                             .site = site_of_owner(finding, states.now, one.path, directory)});
  }
}

}  // namespace halfdone
