#include "replayer/analysis/byte_ledger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "replayer/analysis/text.hpp"

namespace halfdone {
namespace {

using Movements = std::span<const Movement>;

constexpr std::size_t kMostCompared = 4096;

struct Bytes {
  std::string start;
  std::uint64_t size = 0;

  void add(const Movement& movement) {
    start += movement.bytes.substr(0, kMostCompared - start.size());
    size += movement.size;
  }
  [[nodiscard]] std::string shown() const {
    return start.empty() ? count_of(size, "byte") : quote_bytes(start);
  }
};

// The movements from the first on that go one way, before `end`.
Movements run_of(Movements movements, bool outgoing, EventIndex end = kNoEvent) {
  return {movements.begin(), std::ranges::find_if(movements, [&](const Movement& movement) {
            return movement.outgoing != outgoing || movement.at >= end;
          })};
}

Bytes bytes_of(Movements movements) {
  Bytes bytes;
  for (const Movement& movement : movements) {
    bytes.add(movement);
  }
  return bytes;
}

class ByteLedger {
 public:
  ByteLedger(const Operation& operation, const Timeline& injected, const ResourceLife& resource,
             const Timeline& baseline, const ResourceLife& whole)
      : operation_(operation),
        injected_(injected),
        resource_(resource),
        baseline_(baseline),
        whole_(whole),
        name_(injected.resource_name(resource.resource.id)) {
    const Movements all = resource.movements;
    const auto first = std::ranges::lower_bound(all, operation.began, {}, &Movement::at);
    const auto cut = std::ranges::lower_bound(all, operation.landed, {}, &Movement::at);
    during_ = {first, std::max(first, cut)};
    after_ = {cut, all.end()};
  }

  [[nodiscard]] std::optional<Leak> find() const {
    const Movements request = last_request();
    std::optional<Leak> leak =
        request.empty() || (is_file() && opened_it()) ? std::nullopt : torn(request);
    if (!leak && is_file()) {
      return torn_file();
    }
    if (!leak) {
      leak = unread(request);
    }
    if (!leak) {
      leak = abandoned(request);
    }
    // Closing it before anything else uses it makes whatever was half done harmless.
    return leak && !leak->effect.metAt && resource_.closed < injected_.hang ? std::nullopt : leak;
  }

 private:
  [[nodiscard]] bool is_file() const { return resource_.resource.type == ResourceType::file; }
  [[nodiscard]] bool is_own(const Movement& movement) const {
    return operation_.tasks.contains(movement.task);
  }
  [[nodiscard]] bool opened_it() const {
    return operation_.tasks.contains(resource_.opener) && resource_.opened >= operation_.began &&
           resource_.opened < operation_.landed;
  }

  // Whether this end is the one whose writes are requests.
  [[nodiscard]] bool asks() const {
    const Endpoint endpoint = resource_.resource.endpoint;
    return endpoint == Endpoint::connected ||
           (endpoint != Endpoint::accepted && !whole_.movements.empty() &&
            whole_.movements.front().outgoing);
  }

  // The operation's last unbroken run of writes.
  [[nodiscard]] Movements last_request() const {
    auto end = during_.end();
    while (end != during_.begin() && !std::prev(end)->outgoing) {
      --end;
    }
    auto begin = end;
    while (begin != during_.begin() && std::prev(begin)->outgoing && is_own(*std::prev(begin))) {
      --begin;
    }
    return {begin, end};
  }

  // The baseline's movements from the one that stands where this write does.
  [[nodiscard]] Movements baseline_from(const Movement& write) const {
    auto earlier = std::count_if(resource_.movements.data(), &write,
                                 [](const Movement& movement) { return movement.outgoing; });
    const Movements all = whole_.movements;
    return {std::ranges::find_if(
                all, [&](const Movement& one) { return one.outgoing && earlier-- == 0; }),
            all.end()};
  }

  // Where the operation ended in the baseline.
  [[nodiscard]] EventIndex baseline_end() const {
    const TaskId id =
        operation_.landing.empty() ? operation_.anchor->task : operation_.landing.front()->task;
    const TaskLife* task = baseline_.task_with_lineage(injected_.task(id)->task.lineage);
    if (task == nullptr) {
      return 0;
    }
    for (const auto& [timer_id, timer] : baseline_.timers) {
      if (operation_.deadline != nullptr && operation_.deadline->owner == id &&
          timer.owner == task->task.id && timer.ordinal == operation_.deadline->ordinal) {
        return timer.ended;
      }
    }
    return task->ended;
  }

  // The first write that a task makes after the landing, other than in cleaning up.
  [[nodiscard]] const Movement* next_write() const {
    const auto found = std::ranges::find_if(after_, [&](const Movement& movement) {
      const TaskLife* task = injected_.task(movement.task);
      const Suspension* next = task != nullptr ? task->suspension_after(movement.at) : nullptr;
      return movement.outgoing && task != nullptr && (next == nullptr || !next->cleaning_up);
    });
    return found != after_.end() ? &*found : nullptr;
  }

  [[nodiscard]] std::string author(const Movement& write) const {
    const TaskLife* task = injected_.task(write.task);
    const Suspension* next = task != nullptr ? task->suspension_after(write.at) : nullptr;
    // The work may be a task that the program's own line only started.
    while (task != nullptr && injected_.task(task->task.parent) != nullptr &&
           (next == nullptr || std::ranges::count(injected_.frames(next->stack), Origin::program,
                                                  &Frame::origin) == 0)) {
      task = injected_.task(task->task.parent);
      next = &task->suspension_by(write.at);
    }
    const std::string place = next != nullptr ? injected_.place(next->stack) : "";
    return !place.empty() ? place : task != nullptr ? "task " + task->task.name : "later work";
  }

  [[nodiscard]] Leak leak(std::string kind, const Movement& from, std::string summary) const {
    return {std::move(kind), {name_, std::move(summary), Fate::leaked, from.task, from.at}};
  }

  [[nodiscard]] const char* verb() const { return is_file() ? "wrote" : "sent"; }

  [[nodiscard]] Leak part_written(const Movement& first, const Bytes& part,
                                  std::uint64_t whole) const {
    Leak found = leak(
        "torn-output", first,
        fmt::format("{} {} of {} to {}{}; the rest never followed", verb(), part.size,
                    count_of(whole, "byte"), name_, part.start.empty() ? "" : ", " + part.shown()));
    found.certain = true;
    return found;
  }

  [[nodiscard]] std::optional<Leak> torn(Movements request) const {
    const Bytes sent = bytes_of(request);
    const Bytes message = bytes_of(run_of(baseline_from(request.front()), true, baseline_end()));
    if (&request.back() != &during_.back() || sent.size >= message.size) {
      return std::nullopt;
    }
    // A transport sends from a callback what it had buffered, and other code may finish the job.
    const Movements following = run_of(after_, true);
    const std::string_view rest =
        std::string_view(message.start).substr(std::min(sent.start.size(), message.start.size()));
    const Bytes continued = bytes_of(following);
    if (!following.empty() &&
        (following.front().task == 0 ||
         (continued.size >= message.size - sent.size && continued.start.starts_with(rest)))) {
      return std::nullopt;
    }
    Leak found = part_written(request.front(), sent, message.size);
    if (const Movement* next = next_write()) {
      found.effect.metAt = next->at;
      found.meeting = fmt::format("{} {} {} straight after that part", author(*next), verb(),
                                  bytes_of({next, 1}).shown());
    }
    return found;
  }

  // A file that the operation opened is one message, whenever its buffer was flushed.
  [[nodiscard]] std::optional<Leak> torn_file() const {
    const std::uint64_t written = bytes_of(resource_.movements).size;
    const std::uint64_t whole = bytes_of(run_of(whole_.movements, true, baseline_end())).size;
    if (!opened_it() || written >= whole || (written == 0 && !resource_.emptied)) {
      return std::nullopt;
    }
    const Movement opening{resource_.opened, true, resource_.opener};
    Leak found = part_written(opening, {.size = written}, whole);
    for (const auto& [id, other] : injected_.resources) {
      if (other.resource.name == resource_.resource.name && other.opened > operation_.landed &&
          other.opened < found.effect.metAt.value_or(resource_.closed)) {
        found.effect.metAt = other.opened;
        found.meeting =
            fmt::format("{} opened it again", author({other.opened, false, other.opener}));
      }
    }
    const bool removed = resource_.closed != kNoEvent && !found.effect.metAt;
    return removed ? std::nullopt : std::optional(found);
  }

  // Bytes count as taken once a task of the operation has run since they came.
  [[nodiscard]] bool was_taken(const Movement& read) const {
    return is_own(read) ||
           (read.task == 0 &&
            std::ranges::any_of(injected_.woken_by(read), [&](const TaskLife* task) {
              return operation_.tasks.contains(task->task.id) &&
                     task->suspension_by(read.at).resumed < operation_.landed;
            }));
  }

  [[nodiscard]] std::optional<Leak> unread(Movements request) const {
    const Movements since(request.empty() ? during_.begin() : request.end(), during_.end());
    if (std::ranges::any_of(since, &Movement::outgoing)) {
      return std::nullopt;
    }
    const Movements taken(since.begin(), std::ranges::find_if_not(since, [&](const Movement& read) {
                            return was_taken(read);
                          }));
    const Movements arriving = run_of({taken.end(), after_.end()}, false);
    if (!request.empty() && asks()) {
      const Movements original = baseline_from(request.front());
      const Bytes reply =
          bytes_of(run_of(original.subspan(run_of(original, true).size()), false, baseline_end()));
      if (bytes_of(taken).size >= reply.size) {
        return std::nullopt;
      }
      if (next_write() != nullptr || taken.empty()) {
        return stale(request, taken);
      }
    }
    // A transport goes on reading whether or not anyone wants the bytes.
    const bool read_on = !arriving.empty() && (arriving.front().task != 0 ||
                                               !injected_.woken_by(arriving.front()).empty());
    return !taken.empty() && read_on ? std::optional(lost(taken, arriving.front())) : std::nullopt;
  }

  [[nodiscard]] Leak stale(Movements request, Movements taken) const {
    Leak found = leak(
        "stale-reply", request.front(),
        fmt::format("sent {} to {}; the reply was {} read\nthe connection stayed open",
                    bytes_of(request).shown(), name_, taken.empty() ? "never" : "only partly"));
    const Movement* next = next_write();
    if (next == nullptr) {
      found.kind = "leaked-resource";
      return found;
    }
    found.effect.metAt = next->at;
    found.meeting = fmt::format("{} sent {} on it", author(*next), bytes_of({next, 1}).shown());
    const auto reply =
        std::find_if(taken.end(), after_.end(), [](const Movement& one) { return !one.outgoing; });
    if (reply != after_.end()) {
      found.meeting +=
          fmt::format(", with that reply ahead of its own: {}", quote_bytes(reply->bytes));
    }
    return found;
  }

  [[nodiscard]] Leak lost(Movements taken, const Movement& next) const {
    Leak found =
        leak("lost-input", taken.front(),
             fmt::format(
                 "read {} from {}, and was cancelled before the rest\nthe connection stayed open",
                 bytes_of(taken).shown(), name_));
    found.effect.task =
        operation_.landing.empty() ? operation_.anchor->task : operation_.landing.back()->task;
    found.effect.metAt = next.at;
    found.meeting =
        fmt::format("the next read began in the middle, at {}", quote_bytes(next.bytes));
    return found;
  }

  // A connection that the operation held and the baseline closes, which nothing uses any more.
  [[nodiscard]] std::optional<Leak> abandoned(Movements request) const {
    const bool opened = opened_it();
    if ((!opened && request.empty()) || whole_.closed == kNoEvent || next_write() != nullptr) {
      return std::nullopt;
    }
    return leak("leaked-resource",
                opened ? Movement{resource_.opened, true, resource_.opener} : request.front(),
                fmt::format("left its connection to {} open, and nothing used it again", name_));
  }

  const Operation& operation_;
  const Timeline& injected_;
  const ResourceLife& resource_;
  const Timeline& baseline_;
  const ResourceLife& whole_;
  std::string name_;
  Movements during_;
  Movements after_;
};

}  // namespace

std::optional<Leak> find_byte_leak(const Operation& operation, const Timeline& injected,
                                   const ResourceLife& resource, const Timeline& baseline,
                                   const ResourceLife& whole) {
  return ByteLedger(operation, injected, resource, baseline, whole).find();
}

}  // namespace halfdone
