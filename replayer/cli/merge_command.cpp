#include <fmt/core.h>

#include <iostream>
#include <list>

#include "recorder/launch/recording_file.hpp"
#include "replayer/analysis/text.hpp"
#include "replayer/cli/commands.hpp"
#include "replayer/cli/json_report.hpp"
#include "replayer/cli/run_summary.hpp"
#include "replayer/cli/terminal.hpp"
#include "replayer/explore/merge.hpp"
#include "replayer/report/report.hpp"
#include "replayer/runs/relaunch.hpp"

namespace halfdone::cli {
namespace {

// Each machine of a CI matrix may have its checkout in another folder.
std::vector<std::string> portable_words(const Command& command) {
  std::vector<std::string> words = command.arguments;
  for (std::string& word : words) {
    word = std::filesystem::path(word).is_absolute()
               ? std::filesystem::path(word).filename().string()
               : word;
  }
  return words;
}

// Their witnesses, numbered afresh.
class Shards {
 public:
  void add(const std::string& path) {
    const Reader& reader = readers_.emplace_back(open_recording(path));
    std::optional<Exploration> exploration = reader.exploration();
    if (!exploration) {
      throw std::runtime_error(path + " holds no sweep; it takes a recording from explore");
    }
    const Run own = RecordedRun::outline(reader, 0).run;
    const Run first = RecordedRun::outline(readers_.front(), 0).run;
    if (portable_words(own.command) != portable_words(first.command)) {
      throw std::runtime_error(fmt::format("{} is of another command: {}, and not {}", path,
                                           shell_words(own.command.arguments),
                                           shell_words(first.command.arguments)));
    }
    for (auto* list : {&exploration->findings, &exploration->kept}) {
      for (Finding& finding : *list) {
        origins_.emplace_back(&reader, finding.witness);
        finding.witness = origins_.size();
      }
    }
    explorations.push_back(std::move(*exploration));
  }

  [[nodiscard]] RecordedRun read(RunId id) const {
    return id == 0 ? RecordedRun::read(readers_.front(), 0)
                   : RecordedRun::read(*origins_[id - 1].first, origins_[id - 1].second);
  }

  [[nodiscard]] bool are_the_users() const {
    return std::ranges::all_of(readers_,
                               [](const Reader& one) { return one.sealed_by(user_key()); });
  }

  [[nodiscard]] std::vector<SourceFile> sources() const {
    std::vector<SourceFile> all;
    for (const Reader& reader : readers_) {
      for (SourceFile& source : reader.sources()) {
        const auto known = std::ranges::find(all, source.path, &SourceFile::path);
        known == all.end() ? all.push_back(std::move(source)) : known->lines.merge(source.lines);
      }
    }
    return all;
  }

  std::vector<Exploration> explorations;

 private:
  std::list<Reader> readers_;
  std::vector<std::pair<const Reader*, RunId>> origins_;
};

}  // namespace

int merge_command(const Options& options) {
  require_json_path(options.json, options.output);
  Shards shards;
  for (const std::string& path : options.files) {
    shards.add(path);
  }
  Exploration exploration = join_shards(std::move(shards.explorations));
  const RecordedRun baseline = shards.read(0);
  for (const RecordedProcess* process : processes_to_explore(baseline)) {
    add_boundaries(exploration, Timeline(baseline, *process));
  }

  RecordingFile file(options.output, shards.are_the_users());
  file.use_only_sources(shards.sources());
  baseline.copy_to(*file.sink_for(0));
  for (const RunId id : runs_of(exploration)) {
    shards.read(id).copy_to(*file.sink_for(id));
  }
  file.write(exploration);
  file.finish();
  std::cerr << report(exploration, {file.path(), baseline.run.command.directory, shards.sources()});
  if (!options.json.empty()) {
    write_json(options.json, baseline, exploration);
  }
  return 0;
}

}  // namespace halfdone::cli
