#include "replayer/world/launchers.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "recorder/probe/session.hpp"

namespace halfdone::world {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

using Words = std::vector<std::string>;

bool started(Start how) { return session::lineage() == static_cast<std::uint64_t>(how); }

// By the variables that Cargo's reference lists for tests, for rustc and for build scripts.
bool is_cargos_program(std::string_view name) {
  const auto has = [](const char* variable) { return std::getenv(variable) != nullptr; };
  return has("CARGO_MANIFEST_DIR") && !has("CARGO_CRATE_NAME") &&
         !(has("NUM_JOBS") && has("OUT_DIR") && has("OPT_LEVEL")) && name != "rustc" &&
         name != "rustdoc";
}

// Returns the exit status. What it prints goes to `output`, if that is given.
int run(const Words& words, char** environment, std::string* output = nullptr) {
  std::vector<char*> arguments;
  for (const std::string& word : words) {
    arguments.push_back(const_cast<char*>(word.c_str()));
  }
  arguments.push_back(nullptr);
  int ends[2] = {-1, -1};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (output != nullptr && pipe2(ends, O_CLOEXEC) == 0) {
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  }
  pid_t child = 0;
  const int error = posix_spawn(&child, reinterpret_cast<const char*>(getauxval(AT_EXECFN)),
                                &actions, nullptr, arguments.data(), environment);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  std::array<char, 4096> block{};
  for (long size = 0; (size = read(ends[0], block.data(), block.size())) > 0;) {
    output->append(block.data(), size);
  }
  close(ends[0]);
  int status = 0;
  if (error != 0 || waitpid(child, &status, 0) < 0) {
    return kFailedStatus;
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Words lines_printed_by(const Words& command, char** environment) {
  std::string output;
  Words lines;
  if (run(command, environment, &output) == 0) {
    for (const auto line : std::views::split(output, '\n')) {
      lines.emplace_back(line.begin(), line.end());
    }
  }
  return lines;
}

std::vector<Words> libtest_commands(const Words& given, char** environment) {
  Words kept{given.front()};
  for (const char* option : {"--ignored", "--include-ignored"}) {
    if (std::ranges::count(given, option) > 0) {
      kept.emplace_back(option);
    }
  }
  const Words ignored = kept.size() > 1
                            ? Words()
                            : lines_printed_by({given.front(), "--list", "--ignored"}, environment);
  std::vector<Words> commands;
  for (const std::string& line : lines_printed_by(given + Words{"--list"}, environment)) {
    if (line.ends_with(": test") && std::ranges::count(ignored, line) == 0) {
      // A failure is read from the output as it happens.
      commands.push_back(kept + Words{"--nocapture", "--test-threads=1", "--quiet", "--exact",
                                      line.substr(0, line.rfind(':'))});
    }
  }
  return commands;
}

std::vector<Words> google_test_commands(const Words& given, char** environment) {
  std::vector<Words> commands;
  std::string suite;
  for (const std::string& line :
       lines_printed_by(given + Words{"--gtest_list_tests"}, environment)) {
    const std::size_t indent = line.starts_with("  ") ? 2 : 0;
    const std::string name = line.substr(indent, line.find(' ', indent) - indent);
    if (indent == 0) {
      suite = name;
    } else if (suite.ends_with('.') &&
               ((suite + name).find("DISABLED_") == std::string::npos ||
                std::ranges::count(given, "--gtest_also_run_disabled_tests") > 0)) {
      commands.push_back(given + Words{"--gtest_brief=1", "--gtest_filter=" + (suite + name)});
    }
  }
  return commands;
}

}  // namespace

bool step_aside(char** arguments, char** environment) {
  std::string_view name = arguments[0] != nullptr ? arguments[0] : "";
  name.remove_prefix(name.rfind('/') + 1);
  if (name == "cargo" || name == "cargo-nextest" || name == "ctest") {
    session::hand_on(environment, name == "ctest" ? Start::byRunner : Start::byCargo);
    return true;
  }
  if (started(Start::byCargo) && !is_cargos_program(name)) {
    session::leave(environment);
    return true;
  }
  return false;
}

void run_each_test(char** arguments, char** environment, native::Harness harness) {
  Words given;
  for (char** argument = arguments; *argument != nullptr; ++argument) {
    given.emplace_back(*argument);
  }
  // A script may have started a server for it, and must then be run again as a whole.
  const bool stands_alone =
      started(Start::command) || started(Start::byCargo) || started(Start::byRunner);
  if (harness == native::Harness::none || !stands_alone || given.empty() ||
      std::ranges::any_of(given, [](const std::string& word) {
        return word == "--list" || word == "--gtest_list_tests" || word == "--help";
      })) {
    return;
  }
  std::vector<char*> unfollowed;
  for (char** entry = environment; *entry != nullptr; ++entry) {
    if (!std::string_view(*entry).starts_with(kSessionVariable)) {
      unfollowed.push_back(*entry);
    }
  }
  unfollowed.push_back(nullptr);
  const std::vector<Words> commands = harness == native::Harness::libtest
                                          ? libtest_commands(given, unfollowed.data())
                                          : google_test_commands(given, unfollowed.data());
  if (commands.empty()) {
    return;
  }
  session::hand_on(environment, Start::asOneTest);
  int status = 0;
  for (const Words& command : commands) {
    status = std::max(status, run(command, environment));
  }
  _exit(status);
}

}  // namespace halfdone::world
