#include "replayer/report/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "recorder/symbols/native_frames.hpp"
#include "replayer/analysis/kinds.hpp"
#include "replayer/analysis/state.hpp"
#include "replayer/analysis/text.hpp"
#include "replayer/report/printable.hpp"

namespace halfdone {
namespace {

constexpr std::size_t kMostReasons = 5;
constexpr std::size_t kMostFrames = 8;
constexpr std::size_t kMostInLeakFile = 2;

// A label, with lines of text in a column beside it.
std::string row(std::string_view label, const std::vector<std::string>& texts) {
  std::string rows;
  for (const std::string& text : texts) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line); label = "") {
      rows += fmt::format("  {:<14}{}\n", label, line);
    }
  }
  return rows;
}

std::string describe_stack(const Finding& finding, const std::vector<SourceFile>& sources,
                           const std::string& directory) {
  std::vector<std::pair<std::string, std::string>> shown;
  std::size_t width = 0;
  for (const Frame& frame : telling_frames(finding, directory)) {
    shown.emplace_back(describe_place(frame, directory), frame.origin == Origin::program
                                                             ? source_line(sources, frame)
                                                             : frame.function);
    width = std::max(width, shown.back().first.size());
  }
  std::string text;
  for (const auto& [place, what] : shown) {
    text += fmt::format("  {:>12}  {:<{}}  {}\n", !text.empty() ? "from" : landing_label(finding),
                        place, width, what);
  }
  return text;
}

std::string describe_effect(const Effect& effect) {
  return effect.site.empty() ? effect.summary : fmt::format("{} {}", effect.site, effect.summary);
}

// Why the clean runs were clean.
std::string describe_fates(const Exploration& exploration) {
  std::map<Fate, std::size_t> counts;
  for (const Verdict& verdict : exploration.verdicts) {
    for (const Effect& effect : verdict.effects) {
      counts[effect.fate] += verdict.grade == Grade::clean && effect.fate != Fate::leaked ? 1 : 0;
    }
  }
  std::vector<std::string> parts;
  for (const auto& [fate, count] : counts) {
    if (count > 0) {
      parts.push_back(fmt::format("{} {}", count, name_of(fate)));
    }
  }
  return parts.empty()
             ? ""
             : fmt::format("  effects cut off in clean runs: {}\n", fmt::join(parts, ", "));
}

std::string describe_leaks_so_far(const std::vector<const Verdict*>& verdicts) {
  for (const Verdict* verdict : verdicts) {
    const auto leak = std::ranges::find(verdict->effects, Fate::leaked, &Effect::fate);
    if (leak != verdict->effects.end()) {
      const std::string text = describe_effect(*leak);
      return fmt::format("    half done by then, in {}: {}\n", verdict->injection.id,
                         text.substr(0, text.find('\n')));
    }
  }
  return {};
}

std::string describe_doubts(const Exploration& exploration) {
  std::map<std::string_view, std::vector<const Verdict*>> by_reason;
  for (const Verdict& verdict : exploration.verdicts) {
    if (verdict.grade == Grade::inconclusive && verdict.reason != exploration.shortfall) {
      by_reason[verdict.reason].push_back(&verdict);
    }
  }
  std::string text;
  std::size_t shown = 0;
  for (const auto& [reason, verdicts] : by_reason) {
    if (shown++ == kMostReasons) {
      return text + "  and more, which --json lists\n";
    }
    text += fmt::format("  {} inconclusive, such as {}: {}\n", verdicts.size(),
                        verdicts.front()->injection.id, reason);
    text += describe_leaks_so_far(verdicts);
  }
  return text;
}

}  // namespace

std::string source_line(const std::vector<SourceFile>& sources, const Frame& frame) {
  const auto file = std::ranges::find(sources, frame.file, &SourceFile::path);
  if (file == sources.end() || !file->lines.contains(frame.line)) {
    return frame.function;
  }
  const std::string& line = file->lines.at(frame.line);
  return line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
}

Tally tally(const Exploration& exploration) {
  const auto count = [&](Grade grade) {
    return static_cast<std::size_t>(
        std::ranges::count(exploration.verdicts, grade, &Verdict::grade));
  };
  return {exploration.verdicts.size(), count(Grade::clean), count(Grade::confirmed),
          count(Grade::suspected), count(Grade::inconclusive)};
}

bool is_full_answer(const Exploration& exploration) {
  return exploration.shortfall.empty() && tally(exploration).inconclusive == 0 &&
         std::ranges::count(exploration.requirements, Grade::inconclusive, &Requirement::grade) ==
             0;
}

std::vector<Frame> telling_frames(const Finding& finding, const std::string& directory) {
  const auto& stack = finding.stack;
  const auto own = std::ranges::find(stack, Origin::program, &Frame::origin);
  const std::vector<Frame> innermost = library_frames(stack);
  const std::string_view site =
      finding.leaks.empty() ? std::string_view() : finding.leaks.front().site;
  const std::string_view leak_file = site.substr(0, site.rfind(':') + 1);
  std::vector<Frame> frames;
  std::size_t in_leak_file = 0;
  std::copy_if(stack.begin(), own, std::back_inserter(frames), [&](const Frame& frame) {
    return std::ranges::count(innermost, frame) > 0 ||
           (frame.origin == Origin::library && !leak_file.empty() &&
            describe_place(frame, directory).starts_with(leak_file) &&
            ++in_leak_file <= kMostInLeakFile);
  });
  // With no library in between, the runtime's function that the program called is the operation.
  if (frames.empty() && own != stack.begin()) {
    const auto called = std::prev(own);
    frames.push_back(called != stack.begin() && symbols::is_race(called->function) ? called[-1]
                                                                                   : *called);
  }
  std::copy_if(own, stack.end(), std::back_inserter(frames),
               [](const Frame& frame) { return frame.origin == Origin::program; });
  frames.resize(std::min(frames.size(), kMostFrames));
  return frames;
}

std::string_view gist_of(const Finding& finding) {
  return !finding.kind.empty()  ? kind::describe(finding.kind).gist
         : finding.harm.empty() ? "This cancellation did no harm."
                                : "The run went wrong, but that is no cancellation bug.";
}

std::string_view landing_label(const Finding& finding) {
  if (finding.injection.cause == Cause::hold &&
      (finding.kind.empty() || finding.kind == kind::kPublishAfterAck)) {
    return "parked at";
  }
  return finding.ownership.empty() || finding.injection.cause == Cause::cancel ? "cancelled at"
                                                                               : "gave up at";
}

std::string replay_command_line(const std::string& file, const Finding& finding,
                                std::size_t number) {
  return shell_words({"halfdone", "replay", file, number != 0 ? "--finding" : "--cancel-at",
                      number != 0 ? std::to_string(number) : finding.injection.id});
}

std::string describe_launch(const Command& command, const std::vector<Variable>& variables) {
  std::string text = fmt::format("  program      {}\n  arguments    {}\n  in folder    {}",
                                 shell_words({command.executable}), shell_words(command.arguments),
                                 shell_words({command.directory}));
  for (const Variable& variable : variables) {
    if (variable.value) {
      text += "\n  environment  " + shell_words({variable.name + "=" + *variable.value});
    }
  }
  return text;
}

std::string describe_finding(const Finding& finding, std::size_t number, std::size_t injections,
                             const Context& context) {
  std::string text =
      number == 0
          ? fmt::format("injection {}: {}{}\n", finding.injection.id, name_of(finding.grade),
                        finding.kind.empty() ? "" : " " + finding.kind)
          : fmt::format("finding {}: {} ({}), shown by {} of {}\n", number, finding.kind,
                        name_of(finding.grade), finding.shownBy.size(),
                        count_of(injections, "injection"));
  text += describe_stack(finding, context.sources, context.directory);
  text += row("", {finding.circumstance});
  std::vector<std::string> leaks;
  std::ranges::transform(finding.leaks, std::back_inserter(leaks), describe_effect);
  text += row("half done", leaks);
  std::vector<std::string> state;
  for (const Difference& difference : finding.state) {
    if (const std::string line = describe_difference(difference);
        std::ranges::count(finding.leaks, line, &Effect::summary) == 0) {
      state.push_back(line);
    }
  }
  text += row("state", state);
  std::vector<std::string> path;
  path.reserve(finding.ownership.size());
  for (const Step& step : finding.ownership) {
    path.push_back(fmt::format("{}. {}{}", path.size() + 1, step.what,
                               step.site.empty() ? "" : " at " + step.site));
  }
  text += row("ownership", path);
  text += row("then", finding.harm);
  if (!finding.kind.empty()) {
    text += row("to fix", {std::string(kind::describe(finding.kind).remedy)});
  }
  if (number != 0) {
    text += row("see it", {shell_words({"halfdone", "gui", context.file})});
  }
  text += row("run it", {replay_command_line(context.file, finding, number)});
  return text + "\n";
}

std::string describe_requirement(const Requirement& requirement) {
  return fmt::format("requirement ({}): {}\n{}{}\n",
                     requirement.grade == Grade::clean       ? "kept"
                     : requirement.grade == Grade::confirmed ? "broken"
                                                             : "inconclusive",
                     requirement.text, row("schedules", {requirement.schedules}),
                     row("limit", {requirement.limit}));
}

std::string describe_sweep(const Exploration& exploration) {
  const Tally runs = tally(exploration);
  std::string text;
  if (runs.total > 0) {
    const std::size_t findings = exploration.findings.size();
    text += fmt::format("{} from {} at {}: {} clean, {} confirmed, {} suspected, {} inconclusive\n",
                        findings == 0 ? "no finding" : count_of(findings, "finding"),
                        count_of(runs.total, "injection"),
                        count_of(exploration.boundaries.size(), "boundary"), runs.clean,
                        runs.confirmed, runs.suspected, runs.inconclusive);
  }
  text += exploration.partial ? "  only chosen boundaries were tried\n" : "";
  if (exploration.shardCount > 0) {
    text += fmt::format("  this is only shard {} of {}; halfdone merge joins them\n",
                        fmt::join(exploration.shards, " and "), exploration.shardCount);
  }
  text += describe_fates(exploration);
  text += describe_doubts(exploration);
  for (const std::string& remark : exploration.remarks | std::views::take(kMostReasons)) {
    text += fmt::format("  {}\n", remark);
  }
  if (exploration.remarks.size() > kMostReasons) {
    text += fmt::format("  and {} more such remarks, which --json lists\n",
                        exploration.remarks.size() - kMostReasons);
  }
  if (exploration.skipped > 0) {
    text += fmt::format("  {} more left out as repeats or dead ends; --exhaustive tries them too\n",
                        exploration.skipped);
  }
  if (!exploration.shortfall.empty() || (!is_full_answer(exploration) && runs.confirmed == 0)) {
    text += fmt::format("no full answer: {}\n",
                        exploration.shortfall.empty()
                            ? (runs.inconclusive > 0 ? "an inconclusive run is no pass"
                                                     : "a requirement could not be checked")
                            : exploration.shortfall);
  }
  return text;
}

std::string as_markdown(const Finding& finding, std::size_t number, std::size_t injections,
                        const Context& context) {
  std::string text = printable(describe_finding(finding, number, injections, context));
  text.pop_back();
  // Recorded text must not be able to end the block.
  std::string fence = "```";
  while (text.find(fence) != std::string::npos) {
    fence += '`';
  }
  return fmt::format("**{}**\n\n{}text\n{}{}\n", gist_of(finding), fence, text, fence);
}

std::string report(const Exploration& exploration, const Context& context) {
  const Tally runs = tally(exploration);
  std::string text;
  for (std::size_t index = 0; index < exploration.findings.size(); ++index) {
    text += describe_finding(exploration.findings[index], index + 1, runs.total, context);
  }
  for (const Requirement& requirement : exploration.requirements) {
    text += describe_requirement(requirement);
  }
  return printable(text + describe_sweep(exploration));
}

}  // namespace halfdone
