#pragma once

#include <filesystem>
#include <map>

#include "replayer/analysis/timeline.hpp"

namespace halfdone::gui {

// One thing that the window can show: a process of the baseline, and perhaps an injected run of it.
struct Choice {
  ProcessId process = 0;
  const Finding* account = nullptr;  // of the injected run
  std::size_t number = 0;            // if that is a finding
};

// A boundary with the verdicts of its injections.
struct Tried {
  const Boundary* boundary;
  Grade worst{};
  std::vector<const Verdict*> verdicts;
};

// All of a file but its events. It never changes, so threads share it.
class Recording {
 public:
  explicit Recording(const std::filesystem::path& file);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  // These give null if there is none.
  [[nodiscard]] const Tried* tried_at(ProcessId process, EventIndex event) const;
  [[nodiscard]] const Tried* tried_by_id(std::string_view boundary_or_injection) const;
  // The worst whose stack has this line.
  [[nodiscard]] const Tried* tried_on_line(const std::string& file, std::uint32_t line) const;
  [[nodiscard]] const Verdict* verdict(std::string_view injection) const;
  [[nodiscard]] const Timeline* names_of(ProcessId process) const;

  // The choice whose run has this injection, or else the finding that it shows.
  [[nodiscard]] std::optional<std::size_t> choice_for(std::string_view injection) const;
  [[nodiscard]] const std::string& directory() const { return baseline.run.command.directory; }

  std::filesystem::path path;
  Reader reader;
  RecordedRun baseline;
  bool is_explored = false;
  Exploration exploration;
  std::vector<SourceFile> sources;
  std::vector<Choice> choices;  // findings, other injected runs, and then the baseline's processes
  std::vector<Tried> tried;     // by process and event
  std::vector<const Tried*> harmful;  // those that are suspected or confirmed

 private:
  void index_verdicts();

  std::map<ProcessId, Timeline> names_;
  std::unordered_map<std::string_view, Tried*> by_id_;
  std::unordered_map<std::string_view, std::size_t> choices_by_injection_;
  std::map<std::pair<std::string_view, std::uint32_t>, const Tried*> by_line_;
};

}  // namespace halfdone::gui
