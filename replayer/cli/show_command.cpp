#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>

#include "replayer/analysis/in_flight.hpp"
#include "replayer/analysis/outcome.hpp"
#include "replayer/analysis/text.hpp"
#include "replayer/cli/commands.hpp"
#include "replayer/cli/json_report.hpp"
#include "replayer/cli/run_summary.hpp"
#include "replayer/cli/terminal.hpp"
#include "replayer/explore/boundaries.hpp"
#include "replayer/report/report.hpp"

namespace halfdone::cli {
namespace {

constexpr std::size_t kMostRows = 200;

// Up to kMostRows of them, under a heading.
template <typename Range, typename Describe>
std::string table(std::string_view heading, const Range& items, Describe describe) {
  std::string text = fmt::format("\n{}\n", heading);
  std::size_t shown = 0;
  for (const auto& item : items) {
    if (shown++ == kMostRows) {
      return text + fmt::format("  and {} more, which --json lists\n", items.size() - kMostRows);
    }
    text += fmt::format("  {}\n", describe(item));
  }
  return text;
}

std::string describe_run(const RecordedRun& run) {
  std::string text = fmt::format("command   {}\nfolder    {}\nresult    {}",
                                 shell_words(run.run.command.arguments), run.run.command.directory,
                                 describe_ending(run.run.ending));
  text += run.run.duration > 0 ? " after " + describe_duration(run.run.duration) + "\n" : "\n";
  if (run.run.injection) {
    text += fmt::format("injection {}\n", run.run.injection->id);
  }
  for (const Notice& notice : run.notices()) {
    text += fmt::format("notice    {}\n", notice.text);
  }
  return text + table("processes", run.processes, [](const auto& entry) {
           const Process& process = entry.second.process;
           return fmt::format(
               "{:<4}{}: {}{}, {}, {}", process.id,
               process.forked ? fmt::format("a fork of {}", process.parent)
                              : shell_words(process.command.arguments),
               count_of(entry.second.events.size(), "event"),
               process.modelledFrom
                   ? fmt::format(" ({} replayed, the rest modelled)", *process.modelledFrom)
                   : "",
               count_of(process.tasks, "task"), describe_ending(process.ending));
         });
}

std::string describe_process(const Timeline& timeline, const std::vector<SourceFile>& sources) {
  const ProcessId process = timeline.process().id;
  std::string text =
      table(fmt::format("tasks of process {}", process), timeline.tasks, [](const auto& entry) {
        const TaskLife& life = entry.second;
        return fmt::format(
            "{:<4}{}{}: {}, {}", life.task.id, life.task.name,
            life.task.parent != 0 ? fmt::format(", child of {}", life.task.parent) : "",
            count_of(life.suspensions.size() - 1, "suspension"), life.state());
      });
  InFlight in_flight(timeline);
  text += table(fmt::format("boundaries of process {}", process), list_boundaries(timeline),
                [&](const Boundary& boundary) {
                  const Frame* own = timeline.own_frame(boundary.stack);
                  const Event event = timeline.events()[boundary.event];
                  const std::string what =
                      boundary.latent ? (event.kind == EventKind::send ? "sends " : "reads ") +
                                            quote_bytes(event.data.substr(0, event.value))
                      : event.kind == EventKind::taskStart ? "before its first step"
                      : own != nullptr                     ? source_line(sources, *own)
                                                           : "";
                  std::string row =
                      fmt::format("{}  {:<8}  task {:<3} {:<20} {}", boundary.id,
                                  boundary.latent ? "latent" : "observed", boundary.task,
                                  timeline.place(boundary.stack), what);
                  for (const Effect& effect : in_flight.at(boundary.task, boundary.event)) {
                    row += fmt::format("\n{:<12}in flight: {}", "", effect.summary);
                  }
                  return row;
                });
  return text;
}

}  // namespace

int show_command(const Options& options) {
  const Reader reader = open_recording(options.file);
  require_json_path(options.json);
  const RecordedRun baseline = RecordedRun::read(reader, 0);
  const std::optional<Exploration> exploration = reader.exploration();
  std::list<Timeline> timelines;
  for (const auto& [id, process] : baseline.processes) {
    if (process.process.tasks > 0 || process.process.ending.how == Ending::How::hung) {
      timelines.emplace_back(baseline, process);
    }
  }
  if (!options.json.empty()) {
    write_json(options.json, baseline, exploration.value_or(Exploration{}), timelines);
  }
  if (options.json == "-") {
    return 0;
  }
  const std::vector<SourceFile> sources = reader.sources();
  std::string text = describe_run(baseline);
  for (const Timeline& timeline : timelines) {
    text += timeline.tasks.empty() ? "" : describe_process(timeline, sources);
    if (timeline.hang != kNoEvent) {
      text += fmt::format("\n{}\n", fmt::join(describe_hang(timeline), "\n  "));
    }
  }
  std::cout << printable(text);
  if (exploration) {
    std::cout << '\n'
              << report(*exploration, {options.file, baseline.run.command.directory, sources});
  }
  return 0;
}

}  // namespace halfdone::cli
