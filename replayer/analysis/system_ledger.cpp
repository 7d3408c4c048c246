// Threads, child processes and temporary files that the operation started and did not see off.
#include <fmt/core.h>

#include <algorithm>

#include "replayer/analysis/ledger.hpp"
#include "replayer/analysis/text.hpp"

namespace halfdone {
namespace {

bool came_before_landing(const Books& books, TaskId task, EventIndex at) {
  return books.is_part(task, at) && at < books.operation.landed;
}

void make_certain(Entry& entry) {
  entry.if_harmless = Fate::leaked;
  entry.weight = Weight::certain;
}

void enter_threads(Books& books) {
  // A pool's threads are stopped only once the tasks have ended.
  if (std::ranges::any_of(books.injected.tasks,
                          [](const auto& task) { return task.second.ended == kNoEvent; })) {
    return;
  }
  for (const auto& [id, thread] : books.injected.threads) {
    const auto before = books.baseline.threads.find(id);
    if (came_before_landing(books, thread.starter, thread.started) && thread.ended == kNoEvent &&
        before != books.baseline.threads.end() && before->second.ended != kNoEvent) {
      make_certain(books.add(kind::kLeakedResource, fmt::format("thread {}", id),
                             fmt::format("started thread {}, and never told it to stop", id),
                             thread.starter, thread.started));
    }
  }
}

void enter_processes(Books& books) {
  const auto& children = books.injected.children;
  const auto& wholes = books.baseline.children;
  for (std::size_t index = 0; index < std::min(children.size(), wholes.size()); ++index) {
    const ChildLife& child = children[index];
    if (came_before_landing(books, child.starter, child.started) &&
        wholes[index].reaped <= books.operation.whole.ended) {
      Entry& entry = books.add(kind::kLeakedResource, "a child process", "started a child process",
                               child.starter, child.started);
      entry.weight = Weight::possible;
      if (child.reaped != kNoEvent) {
        entry.effect.fate = Fate::completed;
      } else {
        entry.effect.summary += ", and never saw it end";
      }
    }
  }
}

// A test that removes its whole folder has not taken the file over.
bool goes_with_its_folder(const Timeline& run, const ResourceLife& file) {
  for (EventIndex at = file.closed; at < run.events().size(); ++at) {
    const Event event = run.events()[at];
    if (event.kind == EventKind::suspend) {
      break;
    }
    if (event.kind == EventKind::fileChange &&
        file.resource.name.starts_with(std::string(event.data) + '/')) {
      return true;
    }
  }
  return false;
}

// One is temporary if the whole operation removes or renames it.
void enter_temporary_files(Books& books) {
  for (const auto& [id, file] : books.injected.resources) {
    const auto whole = books.baseline.resources.find(id);
    if (file.resource.type != ResourceType::file || !file.created ||
        !came_before_landing(books, file.opener, file.opened) ||
        file.closed < books.operation.landed || whole == books.baseline.resources.end() ||
        whole->second.closed == kNoEvent || whole->second.closed > books.operation.whole.ended) {
      continue;
    }
    const std::string name = books.injected.resource_name(id);
    // Nothing reads it, so how much of it was written is beside the point.
    std::erase_if(books.entries, [&](const Entry& entry) { return entry.effect.resource == name; });
    Entry& entry = books.add(kind::kLeakedResource, name, "made the temporary file " + name,
                             file.opener, file.opened);
    if (file.closed != kNoEvent && file.closed <= books.operation.over) {
      entry.effect.fate = Fate::undone;
    } else if (file.closed != kNoEvent && !goes_with_its_folder(books.injected, file)) {
      entry.effect.fate = Fate::handedOver;
    } else {
      entry.effect.summary += ", and left it behind";
      make_certain(entry);
    }
  }
}

}  // namespace

void enter_system_resources(Books& books) {
  enter_threads(books);
  enter_processes(books);
  enter_temporary_files(books);
}

}  // namespace halfdone
