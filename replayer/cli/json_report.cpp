#include "replayer/cli/json_report.hpp"

#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

#include "recorder/launch/descriptor.hpp"
#include "replayer/analysis/in_flight.hpp"
#include "replayer/analysis/kinds.hpp"
#include "replayer/analysis/text.hpp"
#include "replayer/explore/boundaries.hpp"
#include "replayer/report/report.hpp"

namespace halfdone::cli {
namespace {

using Json = nlohmann::ordered_json;

template <typename Range, typename Convert>
Json list_of(const Range& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) {
    list.push_back(convert(item));
  }
  return list;
}

Json of_frame(const Frame& frame) {
  return {{"file", frame.file}, {"line", frame.line}, {"function", frame.function}};
}

Json of_effect(const Effect& effect) {
  return {{"resource", effect.resource},
          {"summary", effect.summary},
          {"fate", name_of(effect.fate)},
          {"task", effect.task},
          {"site", effect.site}};
}

Json of_step(const Step& step) { return {{"what", step.what}, {"site", step.site}}; }

Json of_difference(const Difference& difference) {
  const auto value = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"path", difference.path},
          {"before", value(difference.before)},
          {"after", value(difference.after)},
          {"now", value(difference.now)}};
}

Json of_requirement(const Requirement& requirement) {
  return {{"requirement", requirement.text},
          {"grade", name_of(requirement.grade)},
          {"schedules", requirement.schedules},
          {"limit", requirement.limit}};
}

Json of_finding(const Finding& finding) {
  return {{"kind", finding.kind},
          {"grade", name_of(finding.grade)},
          {"injection", finding.injection.id},
          {"stack", list_of(finding.stack, of_frame)},
          {"leaks", list_of(finding.leaks, of_effect)},
          {"effects", list_of(finding.effects, of_effect)},
          {"state", list_of(finding.state, of_difference)},
          {"ownership", list_of(finding.ownership, of_step)},
          {"circumstance", finding.circumstance},
          {"harm", finding.harm},
          {"remedy", kind::describe(finding.kind).remedy},
          {"shown_by", finding.shownBy}};
}

Json of_verdict(const Verdict& verdict) {
  return {{"id", verdict.injection.id},
          {"cause", name_of(verdict.injection.cause)},
          {"moment", name_of(verdict.injection.moment)},
          {"restart", verdict.injection.restart},
          {"grade", name_of(verdict.grade)},
          {"reason", verdict.reason},
          {"offline", verdict.offline},
          {"effects", list_of(verdict.effects, of_effect)}};
}

Json of_process(const std::pair<const ProcessId, RecordedProcess>& entry) {
  const Process& process = entry.second.process;
  return {{"id", process.id},
          {"parent", process.parent},
          {"command", process.command.arguments},
          {"ending", describe_ending(process.ending)},
          {"events", entry.second.events.size()},
          {"modelled_from", process.modelledFrom ? Json(*process.modelledFrom) : Json()},
          {"tasks", process.tasks}};
}

std::string text_of(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', true, Json::error_handler_t::replace);
}

// Boundaries come last and one at a time, since there may be millions.
void write_boundaries(std::ostream& out, const std::list<Timeline>& timelines) {
  const char* separator = "\n    ";
  for (const Timeline& timeline : timelines) {
    std::unordered_map<StackId, std::string> stacks;
    InFlight in_flight(timeline);
    for (const Boundary& boundary : list_boundaries(timeline)) {
      std::string& stack = stacks[boundary.stack];
      if (stack.empty()) {
        stack = text_of(list_of(timeline.frames(boundary.stack), of_frame));
      }
      out << std::exchange(separator, ",\n    ") << R"({"id":")" << boundary.id << R"(","process":)"
          << boundary.process << R"(,"task":)" << boundary.task << R"(,"latent":)" << std::boolalpha
          << boundary.latent << R"(,"stack":)" << stack << R"(,"effects":)"
          << text_of(list_of(in_flight.at(boundary.task, boundary.event), of_effect)) << '}';
    }
  }
}

}  // namespace

void require_json_path(const std::string& path, const std::string& output) {
  if (path.empty() || path == "-") {
    return;
  }
  if (!output.empty() && std::filesystem::weakly_canonical(std::filesystem::absolute(path)) ==
                             std::filesystem::weakly_canonical(std::filesystem::absolute(output))) {
    throw std::runtime_error("--json and -o name the same file, " + path);
  }
  if (std::filesystem::is_directory(path) ||
      (std::filesystem::is_regular_file(path) && is_recording(path))) {
    throw std::runtime_error(path + " is a recording or a folder, so --json does not replace it");
  }
  const std::filesystem::path checked_path = std::filesystem::exists(path)
                                                 ? std::filesystem::path(path)
                                                 : std::filesystem::absolute(path).parent_path();
  checked(access(checked_path.c_str(), W_OK), "cannot write " + path);
}

void write_json(const std::string& path, const RecordedRun& baseline,
                const Exploration& exploration, const std::list<Timeline>& timelines) {
  const Tally runs = tally(exploration);
  Json all = {
      {"findings", list_of(exploration.findings, of_finding)},
      {"runs",
       {{"total", runs.total},
        {"clean", runs.clean},
        {"confirmed", runs.confirmed},
        {"suspected", runs.suspected},
        {"inconclusive", runs.inconclusive},
        {"skipped", exploration.skipped}}},
      {"shortfall", exploration.shortfall.empty() ? Json() : Json(exploration.shortfall)},
      {"requirements", list_of(exploration.requirements, of_requirement)},
      {"remarks", exploration.remarks},
      {"command", baseline.run.command.arguments},
      {"ending", describe_ending(baseline.run.ending)},
      {"notices", list_of(baseline.notices(), [](const Notice& notice) { return notice.text; })},
      {"processes", list_of(baseline.processes, of_process)},
      {"injections", list_of(exploration.verdicts, of_verdict)}};
  for (const Timeline& timeline : timelines) {
    for (const auto& [id, life] : timeline.tasks) {
      all["tasks"].push_back({{"id", id},
                              {"process", timeline.process().id},
                              {"parent", life.task.parent},
                              {"name", life.task.name},
                              {"outcome", life.state()}});
    }
  }
  std::ofstream file;
  if (path != "-") {
    file.open(path);
  }
  std::ostream& out = path == "-" ? std::cout : file;
  const std::string text = text_of(all, 2);
  if (timelines.empty()) {
    out << text << '\n';
  } else {
    out << text.substr(0, text.rfind('\n')) << ",\n  \"boundaries\": [";
    write_boundaries(out, timelines);
    out << "\n  ]\n}\n";
  }
  checked(out.flush() ? 0 : -1, "cannot write " + path);
}

}  // namespace halfdone::cli
