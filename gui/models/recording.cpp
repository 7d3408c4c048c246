#include "gui/models/recording.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "replayer/explore/boundaries.hpp"
#include "replayer/runs/relaunch.hpp"

namespace halfdone::gui {
namespace {

std::pair<ProcessId, EventIndex> place_of(const Tried& one) {
  return {one.boundary->process, one.boundary->event};
}

}  // namespace

Recording::Recording(const std::filesystem::path& file)
    : path(file),
      reader(file),
      descriptor(checked(open(file.c_str(), O_RDONLY | O_CLOEXEC), "cannot open " + file.string())),
      baseline(RecordedRun::outline(reader, 0)),
      sources(reader.sources()) {
  if (auto found = reader.exploration()) {
    is_explored = true;
    exploration = std::move(*found);
  }
  for (const auto* list : {&exploration.findings, &exploration.kept}) {
    for (const Finding& account : *list) {
      if (!baseline.processes.contains(account.injection.process)) {
        throw std::runtime_error(
            "the recording is damaged: an injection names a process that it does not hold");
      }
      choices_by_injection_[account.injection.id] = choices.size();
      for (const std::string& id : account.shownBy) {
        choices_by_injection_.emplace(id, choices.size());
      }
      choices.push_back({account.injection.process, &account,
                         list == &exploration.findings ? choices.size() + 1 : 0});
    }
  }
  const ProcessId main = main_process(baseline);
  choices.push_back({main});
  for (const auto& [id, process] : baseline.processes) {
    if (id != main && process.process.tasks > 0) {
      choices.push_back({id});
    }
  }
  for (const Choice& choice : choices) {
    names_.try_emplace(choice.process, baseline, baseline.processes.at(choice.process));
  }
  index_verdicts();
}

void Recording::index_verdicts() {
  for (const Boundary& boundary : exploration.boundaries) {
    if (names_.contains(boundary.process)) {
      tried.push_back({&boundary});
    }
  }
  std::ranges::stable_sort(tried, {}, place_of);
  for (Tried& one : tried) {
    by_id_[one.boundary->id] = &one;
  }
  for (const Verdict& each : exploration.verdicts) {
    if (const auto found = by_id_.find(boundary_of(each.injection.id)); found != by_id_.end()) {
      found->second->verdicts.push_back(&each);
      found->second->worst = std::max(found->second->worst, each.grade);
    }
  }
  const auto note_line = [&](const Frame& frame, const Tried& one) {
    const auto rank = [](const Tried& each) {
      return std::pair(each.worst, !each.boundary->latent);
    };
    const Tried*& worst = by_line_[{frame.file, frame.line}];
    worst = worst == nullptr || rank(*worst) < rank(one) ? &one : worst;
  };
  for (const Tried& one : tried) {
    if (one.worst >= Grade::suspected) {
      harmful.push_back(&one);
    }
    const Timeline& names = names_.at(one.boundary->process);
    for (const Stack* stack = names.stack(one.boundary->stack); stack != nullptr;
         stack = names.stack(stack->caller)) {
      note_line(stack->frame, one);
    }
  }
  // Those of the tasks that waited for it have a part in a finding too.
  for (const Finding& finding : exploration.findings) {
    for (const Frame& frame : finding.stack) {
      if (const Tried* one = tried_by_id(finding.injection.id)) {
        note_line(frame, *one);
      }
    }
  }
}

const Tried* Recording::tried_at(ProcessId process, EventIndex event) const {
  const auto all = std::ranges::equal_range(tried, std::pair(process, event), {}, place_of);
  return all.empty() ? nullptr : &*std::ranges::max_element(all, {}, &Tried::worst);
}

const Tried* Recording::tried_by_id(std::string_view boundary_or_injection) const {
  const auto found = by_id_.find(boundary_of(boundary_or_injection));
  return found != by_id_.end() ? found->second : nullptr;
}

const Tried* Recording::tried_on_line(const std::string& file, std::uint32_t line) const {
  const auto found = by_line_.find({file, line});
  return found != by_line_.end() ? found->second : nullptr;
}

const Verdict* Recording::verdict(std::string_view injection) const {
  const auto found =
      std::ranges::find(exploration.verdicts, injection,
                        [](const Verdict& each) -> std::string_view { return each.injection.id; });
  return found != exploration.verdicts.end() ? &*found : nullptr;
}

const Timeline* Recording::names_of(ProcessId process) const {
  const auto found = names_.find(process);
  return found != names_.end() ? &found->second : nullptr;
}

std::size_t Recording::choice_of(RunId injected, ProcessId process) const {
  const auto found = std::ranges::find_if(choices, [&](const Choice& choice) {
    return choice.injected() == injected && choice.process == process;
  });
  return found != choices.end() ? found - choices.begin() : 0;
}

std::string Recording::lasting_path() const {
  return fmt::format("/proc/{}/fd/{}", getpid(), descriptor.get());
}

std::optional<std::size_t> Recording::choice_for(std::string_view injection) const {
  const auto found = choices_by_injection_.find(injection);
  return found != choices_by_injection_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace halfdone::gui
