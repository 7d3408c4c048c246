#pragma once

#include <filesystem>
#include <map>

#include "recorder/launch/descriptor.hpp"
#include "replayer/analysis/timeline.hpp"

namespace halfdone::gui {

// One thing that the window can show: a process of the baseline, and perhaps an injected run of it.
struct Choice {
  ProcessId process = 0;
  const Finding* account = nullptr;  // of the injected run
  std::size_t number = 0;            // if that is a finding

  [[nodiscard]] RunId injected() const { return account != nullptr ? account->witness : 0; }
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
  [[nodiscard]] std::size_t choice_of(RunId injected, ProcessId process) const;
  [[nodiscard]] bool has_passed() const { return baseline.run.ending.is_success(); }
  // Leads to this very file, even once it has been replaced or removed.
  [[nodiscard]] std::string lasting_path() const;
  [[nodiscard]] const std::string& directory() const { return baseline.run.command.directory; }

  std::filesystem::path path;
  Reader reader;
  Descriptor descriptor;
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
