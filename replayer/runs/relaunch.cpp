#include "replayer/runs/relaunch.hpp"

#include <algorithm>
#include <set>

namespace halfdone {

ProcessId main_process(const RecordedRun& run) {
  if (run.processes.empty()) {
    throw std::runtime_error("the recording holds no process that halfdone could follow");
  }
  const int first_pid = run.processes.begin()->second.process.pid;
  const auto rank = [&](const auto& entry) {
    const Process& process = entry.second.process;
    const bool replaced = process.ending.how == Ending::How::replaced;
    const bool failed = !replaced && !process.ending.is_success();
    const bool stopped =
        process.ending.how == Ending::How::stopped || process.ending.how == Ending::How::signalled;
    const bool is_async = process.tasks > 0 || process.native;
    return std::tuple(process.tasks > 0 && !process.native, is_async && failed && !stopped,
                      process.tasks > 0, process.pid == first_pid && !replaced,
                      is_async && !stopped);
  };
  return std::ranges::max_element(run.processes, {}, rank)->first;
}

std::vector<const RecordedProcess*> processes_to_explore(const RecordedRun& run) {
  std::vector<const RecordedProcess*> native;
  std::vector<const RecordedProcess*> others;
  for (const auto& [id, one] : run.processes) {
    const Process& process = one.process;
    if (process.tasks > 0 && (!process.native || process.ending.is_success())) {
      (process.native && run.launched_root(id) == nullptr ? native : others).push_back(&one);
    }
  }
  return others.empty() ? native : others;
}

std::vector<Variable> variables_below(const RecordedRun& run, const RecordedProcess& launched) {
  std::vector<const RecordedProcess*> family;
  for (const auto& [id, process] : run.processes) {
    if (run.launched_root(id) == &launched) {
      family.push_back(&process);
    }
  }
  return variables_of(family);
}

std::vector<Variable> variables_of(const std::vector<const RecordedProcess*>& processes) {
  std::vector<Variable> variables;
  std::set<std::string_view> seen;
  for (const RecordedProcess* process : processes) {
    for (const Variable& variable : process->definitions.variables) {
      if (seen.insert(variable.name).second) {
        variables.push_back(variable);
      }
    }
  }
  return variables;
}

std::vector<Variable> variables_of(const RecordedRun& run) {
  std::vector<const RecordedProcess*> processes;
  processes.reserve(run.processes.size());
  for (const auto& [id, process] : run.processes) {
    processes.push_back(&process);
  }
  return variables_of(processes);
}

Environment environment_with(const std::vector<Variable>& variables, Environment environment) {
  for (const Variable& variable : variables) {
    if (variable.value) {
      environment[variable.name] = *variable.value;
    } else {
      environment.erase(variable.name);
    }
  }
  return environment;
}

bool can_load_code(const Variable& variable) {
  // These change how Python behaves, and name no code.
  static const std::set<std::string_view> harmless = {"PYTHONHASHSEED",     "PYTHONUNBUFFERED",
                                                      "PYTHONASYNCIODEBUG", "PYTHONUTF8",
                                                      "PYTHONOPTIMIZE",     "PYTHONDEVMODE"};
  static constexpr std::string_view kBeginnings[] = {
      "LD_",         "PYTHON", "_PYTHON", "__PYVENV", "PYTEST_", "COVERAGE_", "COV_CORE",
      "VIRTUAL_ENV", "CONDA",  "PYENV",   "GCONV",    "GLIBC_",  "OPENSSL_",  "BASH",
      "NODE_",       "PERL",   "RUBY",    "JAVA_",    "DOTNET_", "CORECLR_",  "RUSTC",
      "CARGO",       "GIT_",   "XDG_",    "QT_",      "GTK_",    "KRB5"};
  static constexpr std::string_view kEndings[] = {"LIBRARY_PATH", "CLASSPATH", "_MODULE",
                                                  "_MODULES",     "_PLUGIN",   "_PLUGINS"};
  static const std::set<std::string_view> whole = {"PATH",   "HOME",  "ENV",     "SHELL",  "EDITOR",
                                                   "VISUAL", "PAGER", "BROWSER", "LOCPATH"};
  const std::string_view name = variable.name;
  return !harmless.contains(name) &&
         (whole.contains(name) ||
          std::ranges::any_of(kBeginnings, [&](auto text) { return name.starts_with(text); }) ||
          std::ranges::any_of(kEndings, [&](auto text) { return name.ends_with(text); }));
}

Command command_here(Command recorded) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(recorded.directory, ignored)) {
    recorded.directory = std::filesystem::current_path();
  }
  return recorded;
}

Launch replay_launch(const RecordedRun& run, ProcessId process) {
  const std::vector<const RecordedProcess*> chain = run.fork_chain(process);
  return {.command = command_here(chain.at(0)->process.command),
          .environment = environment_with(variables_of(chain))};
}

}  // namespace halfdone
