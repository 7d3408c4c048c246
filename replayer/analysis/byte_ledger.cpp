// Messages on one connection, pipe or file. The baseline tells what a whole message or reply is.
#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "replayer/analysis/ledger.hpp"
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

void mark(Effect& effect, Movements movements) {
  constexpr std::size_t kMostMarked = 256;
  std::ranges::transform(movements | std::views::take(kMostMarked),
                         std::back_inserter(effect.transfers), &Movement::at);
}

class ByteLedger {
 public:
  ByteLedger(const Operation& operation, const Timeline& injected, const ResourceLife& resource,
             const ResourceLife& whole)
      : operation_(operation),
        injected_(injected),
        resource_(resource),
        whole_(whole),
        name_(injected.resource_name(resource.resource.id)) {
    const Movements all = resource.movements;
    const auto first = std::ranges::lower_bound(all, operation.began, {}, &Movement::at);
    const auto cut = std::ranges::lower_bound(all, operation.landed, {}, &Movement::at);
    during_ = {first, std::max(first, cut)};
    after_ = {cut, all.end()};
  }

  [[nodiscard]] std::optional<Entry> find() const {
    const Movements request = last_request();
    std::optional<Entry> leak =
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
    if (leak && !leak->effect.metAt && resource_.closed < injected_.hang) {
      leak->effect.fate = Fate::closed;
    }
    return leak;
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
    StackId stack = injected_.stack_of_work(write.task, write.at);
    // The work may be a task that the program's own line only started.
    while (task != nullptr && injected_.task(task->task.parent) != nullptr &&
           std::ranges::count(injected_.frames(stack), Origin::program, &Frame::origin) == 0) {
      task = injected_.task(task->task.parent);
      stack = task->suspension_by(write.at).stack;
    }
    const std::string place = injected_.place(stack);
    return !place.empty() ? place : task != nullptr ? "task " + task->task.name : "later work";
  }

  [[nodiscard]] Entry leak(std::string_view kind, const Movement& from, std::string summary) const {
    return {kind,
            {name_, std::move(summary), Fate::leaked, from.task, from.at, std::nullopt,
             injected_.site_of_work(from.task, from.at)},
            Weight::possible};
  }

  [[nodiscard]] const char* verb() const { return is_file() ? "wrote" : "sent"; }

  [[nodiscard]] Entry part_written(const Movement& first, const Bytes& part,
                                   std::uint64_t whole) const {
    Entry found = leak(
        kind::kTornOutput, first,
        fmt::format("{} {} of {} to {}{}; the rest never followed", verb(), part.size,
                    count_of(whole, "byte"), name_, part.start.empty() ? "" : ", " + part.shown()));
    found.weight = Weight::certain;
    found.if_harmless = Fate::leaked;
    return found;
  }

  // A transport sends from a callback what it had buffered, and other code may finish the job.
  [[nodiscard]] bool is_finished_later(const Bytes& sent, const Bytes& message,
                                       Movements missing) const {
    const Movements following = run_of(after_, true);
    if (following.empty() || following.front().task == 0) {
      return !following.empty();
    }
    // Of a file's writes, only the sizes are recorded.
    if (is_file()) {
      return std::ranges::equal(missing, following | std::views::take(missing.size()), {},
                                &Movement::size, &Movement::size);
    }
    const Bytes continued = bytes_of(following);
    return continued.size >= message.size - sent.size &&
           continued.start.starts_with(
               std::string_view(message.start)
                   .substr(std::min(sent.start.size(), message.start.size())));
  }

  [[nodiscard]] std::optional<Entry> torn(Movements request) const {
    const Bytes sent = bytes_of(request);
    const Movements whole = run_of(baseline_from(request.front()), true, operation_.whole.ended);
    const Bytes message = bytes_of(whole);
    if (&request.back() != &during_.back() || sent.size >= message.size) {
      return std::nullopt;
    }
    if (is_finished_later(sent, message, whole.subspan(std::min(request.size(), whole.size())))) {
      return std::nullopt;
    }
    Entry found = part_written(request.front(), sent, message.size);
    mark(found.effect, request);
    if (const Movement* next = next_write()) {
      found.effect.metAt = next->at;
      found.meeting = fmt::format("{} {} {} straight after that part", author(*next), verb(),
                                  bytes_of({next, 1}).shown());
    }
    return found;
  }

  // A file that the operation opened is one message, whenever its buffer was flushed.
  [[nodiscard]] std::optional<Entry> torn_file() const {
    const std::uint64_t written = bytes_of(resource_.movements).size;
    const std::uint64_t whole =
        bytes_of(run_of(whole_.movements, true, operation_.whole.ended)).size;
    if (!opened_it() || written >= whole || (written == 0 && !resource_.emptied)) {
      return std::nullopt;
    }
    const Movement opening{resource_.opened, true, resource_.opener};
    Entry found = part_written(opening, {.size = written}, whole);
    mark(found.effect, resource_.movements);
    for (const auto& [id, other] : injected_.resources) {
      if (other.resource.name == resource_.resource.name && other.opened > operation_.landed &&
          other.opened < found.effect.metAt.value_or(resource_.closed)) {
        found.effect.metAt = other.opened;
        found.meeting =
            fmt::format("{} opened it again", author({other.opened, false, other.opener}));
      }
    }
    const bool removed = resource_.closed != kNoEvent && !found.effect.metAt;
    found.effect.fate = removed ? Fate::undone : Fate::leaked;
    return found;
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

  [[nodiscard]] std::optional<Entry> unread(Movements request) const {
    const Movements since(request.empty() ? during_.begin() : request.end(), during_.end());
    if (std::ranges::any_of(since, &Movement::outgoing)) {
      return std::nullopt;
    }
    const Movements taken(since.begin(), std::ranges::find_if_not(since, [&](const Movement& read) {
                            return was_taken(read);
                          }));
    const Movements arriving = run_of({taken.end(), after_.end()}, false);
    if (!request.empty() && whole_.asks()) {
      const Movements original = baseline_from(request.front());
      const Bytes asked = bytes_of(run_of(original, true, operation_.whole.ended));
      const Bytes reply = bytes_of(
          run_of(original.subspan(run_of(original, true).size()), false, operation_.whole.ended));
      if (bytes_of(taken).size >= reply.size) {
        return std::nullopt;
      }
      // A request that was cut, and is not torn, has been finished from a buffer.
      if (is_read_late(reply.size - bytes_of(taken).size, bytes_of(request).size < asked.size)) {
        return unheard(request, asked);
      }
      if (next_write() != nullptr || taken.empty()) {
        return stale(request, taken);
      }
    }
    // A transport goes on reading whether or not anyone wants the bytes.
    const bool read_on =
        !arriving.empty() &&
        (arriving.front().task != 0 || (!injected_.woken_by(arriving.front()).empty() &&
                                        !(operation_.closes && resource_.closed != kNoEvent)));
    return !taken.empty() && read_on ? std::optional(lost(taken, arriving.front())) : std::nullopt;
  }

  // Some clients read off what they are owed before they ask again, or match replies to requests.
  [[nodiscard]] bool is_read_late(std::uint64_t owed, bool was_buffered) const {
    const Movement* next = injected_.process().native ? next_write() : nullptr;
    const Frame* writer = next != nullptr
                              ? injected_.own_frame(injected_.stack_of_work(next->task, next->at))
                              : nullptr;
    return next != nullptr &&
           (was_buffered || (writer != nullptr && writer->origin == Origin::library) ||
            bytes_of(run_of(after_, false)).size >= owed);
  }

  [[nodiscard]] Entry unheard(Movements request, const Bytes& whole) const {
    Entry found = leak(kind::kCancelAfterCommit, request.front(),
                       fmt::format("sent {} to {}; that took effect, but the caller never heard",
                                   whole.shown(), name_));
    mark(found.effect, request);
    const Movement& next = *next_write();
    found.effect.metAt = next.at;
    found.meeting =
        fmt::format("{} went on to send {}", author(next), bytes_of({&next, 1}).shown());
    return found;
  }

  [[nodiscard]] Entry stale(Movements request, Movements taken) const {
    Entry found =
        leak(kind::kStaleReply, request.front(),
             fmt::format("sent {} to {}; the reply was {} read", bytes_of(request).shown(), name_,
                         taken.empty() ? "never" : "only partly"));
    mark(found.effect, request);
    const Movement* next = next_write();
    if (next == nullptr) {
      found.kind = kind::kLeakedResource;
      return found;
    }
    found.effect.metAt = next->at;
    found.meeting = fmt::format("{} sent {} on it", author(*next), bytes_of({next, 1}).shown());
    const auto reply =
        std::find_if(taken.end(), after_.end(), [](const Movement& one) { return !one.outgoing; });
    if (reply != after_.end()) {
      mark(found.effect, {reply, 1});
      found.meeting +=
          fmt::format(", with that reply ahead of its own: {}", quote_bytes(reply->bytes));
    }
    return found;
  }

  [[nodiscard]] Entry lost(Movements taken, const Movement& next) const {
    Entry found = leak(kind::kLostInput, taken.front(),
                       fmt::format("read {} from {}, and was cancelled before the rest",
                                   bytes_of(taken).shown(), name_));
    found.effect.task =
        operation_.landing.empty() ? operation_.anchor->task : operation_.landing.back()->task;
    found.effect.site = injected_.site(
        operation_.landing.empty() ? operation_.anchor->stack : operation_.landing.back()->stack);
    mark(found.effect, taken);
    found.effect.metAt = next.at;
    found.meeting =
        fmt::format("the next read began in the middle, at {}", quote_bytes(next.bytes));
    return found;
  }

  // A connection that the operation held and the baseline closes, which nothing uses any more.
  [[nodiscard]] std::optional<Entry> abandoned(Movements request) const {
    const bool opened = opened_it();
    if ((!opened && request.empty()) || whole_.closed == kNoEvent || next_write() != nullptr ||
        resource_.closed < injected_.hang) {
      return std::nullopt;
    }
    return leak(kind::kLeakedResource,
                opened ? Movement{resource_.opened, true, resource_.opener} : request.front(),
                fmt::format("held a connection to {}, and nothing used it again", name_));
  }

  const Operation& operation_;
  const Timeline& injected_;
  const ResourceLife& resource_;
  const ResourceLife& whole_;
  std::string name_;
  Movements during_;
  Movements after_;
};

}  // namespace

void enter_bytes(Books& books) {
  for (const auto& [id, resource] : books.injected.resources) {
    const auto whole = books.baseline.resources.find(id);
    if (resource.resource.type == ResourceType::object || whole == books.baseline.resources.end() ||
        (!resource.movements.empty() && resource.only_wakes() && whole->second.only_wakes())) {
      continue;
    }
    std::optional<Entry> entry =
        ByteLedger(books.operation, books.injected, resource, whole->second).find();
    if (!entry) {
      continue;
    }
    if (entry->effect.metAt) {
      entry->weight = Weight::met;
      entry->binds_others = true;
      entry->if_harmless = Fate::kept;
    } else if (books.operation.landing.empty()) {
      entry->if_harmless.reset();
    }
    if (entry->has_leaked() && entry->kind != kind::kTornOutput) {
      entry->effect.summary += "\nthe connection stayed open";
    }
    books.entries.push_back(std::move(*entry));
  }
}

}  // namespace halfdone
