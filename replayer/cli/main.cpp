#include <fcntl.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <span>

#include "recorder/probe/shared.hpp"
#include "replayer/cli/commands.hpp"
#include "replayer/cli/terminal.hpp"

namespace halfdone::cli {
namespace {

struct Subcommand {
  CLI::App* app;
  int (*run)(const Options&);
  int failure_status;
  bool takes_command;
};

std::chrono::nanoseconds parse_duration(const std::string& text) {
  static const std::map<std::string, double> units = {
      {"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"h", 3600}};
  constexpr double kLongest = 1e9;
  char* unit = nullptr;
  const double amount = std::strtod(text.c_str(), &unit);
  const auto scale = units.find(CLI::detail::to_lower(CLI::detail::trim_copy(unit)));
  if (scale == units.end() || !(amount > 0 && amount * scale->second < kLongest)) {
    throw CLI::ValidationError("--budget", "'" + text + "' is not a time such as 90s, 5m or 1h");
  }
  return std::chrono::nanoseconds(static_cast<std::int64_t>(amount * scale->second * 1e9));
}

void parse_shard(const std::string& text, Options& options) {
  constexpr std::uint32_t kMostShards = 100'000;
  const std::vector<std::string> parts = CLI::detail::split(text, '/');
  if (parts.size() != 2 || !CLI::detail::lexical_cast(parts[0], options.shard) ||
      !CLI::detail::lexical_cast(parts[1], options.shards) || options.shard < 1 ||
      options.shard > options.shards || options.shards > kMostShards) {
    throw CLI::ValidationError(
        "--shard", "'" + text + "' is not a share such as 2/5; they count from 1, up to 100000");
  }
}

CLI::Validator from_one() {
  return {[](const std::string& text) {
            int number = 0;
            return CLI::detail::lexical_cast(text, number) && number > 0
                       ? ""
                       : "'" + text + "' is not a number from 1 up";
          },
          ""};
}

// An unset shell variable must not pass for an option that was left out.
void refuse_empty_values(CLI::App& app) {
  for (CLI::Option* option :
       app.get_options([](const CLI::Option* one) { return one->get_expected_min() > 0; })) {
    option->check(CLI::Validator(
        [](const std::string& text) { return text.empty() ? "the value is empty" : ""; }, ""));
  }
}

class UsageWithCommand : public CLI::Formatter {
  std::string make_usage(const CLI::App* app, std::string name) const override {
    return CLI::detail::trim_copy(Formatter::make_usage(app, name)) +
           (app->get_name() == "record" ? " -- CMD...\n" : " [-- CMD...]\n");
  }
};

void add_recording(CLI::App& app, Options& options, bool required) {
  app.add_option("FILE", options.file, "A recording")->required(required)->type_name("");
}

void add_json(CLI::App& app, Options& options) {
  app.add_option("--json", options.json, "Write the report as JSON too; - is standard output")
      ->type_name("PATH");
}

void add_trust(CLI::App& app, Options& options) {
  app.add_flag("--trust", options.trust, "Run someone else's recording without asking");
}

Subcommand add_record(CLI::App& top, Options& options) {
  CLI::App& app = *top.add_subcommand("record", "Run a command and record it");
  app.add_option("-o,--output", options.output,
                 std::string("The recording (default ") + kDefaultRecording + ")")
      ->type_name("FILE");
  app.footer(
      R"(The command follows --. The exit status is its own; 124 if it hung, 125 if halfdone failed.

Example:
  halfdone record -o cache.halfdone -- pytest tests/test_cache.py)");
  return {&app, record_command, probe::kFailedStatus, true};
}

Subcommand add_replay(CLI::App& top, Options& options) {
  CLI::App& app =
      *top.add_subcommand("replay", "Run a recording again, exactly and with no server");
  add_recording(app, options, true);
  auto* finding =
      app.add_option("--finding", options.finding, "Replay the run that shows this finding")
          ->type_name("N")
          ->check(from_one());
  auto* cancel = app.add_option("--cancel-at", options.cancel_at,
                                "Run it again with this injection, or cancel at this boundary")
                     ->type_name("ID")
                     ->excludes(finding)
                     ->transform(CLI::detail::to_lower);
  auto* live = app.add_flag("--live", options.live,
                            "Run against the real peers, and not from the recording");
  app.add_option("--process", options.process, "Replay this process (default: the one with tasks)")
      ->type_name("N")
      ->check(from_one())
      ->excludes(finding, cancel, live);
  app.add_option("-o,--output", options.output, "Record this run too")->type_name("FILE");
  add_trust(app, options);
  app.footer(
      R"(A command after -- runs in place of the recorded one. The exit status is the program's own;
124 if it hung, 125 if halfdone failed or refused, or the replay diverged.

Examples:
  halfdone replay cache.halfdone --finding 1
  halfdone replay cache.halfdone --cancel-at 7kq2mzx4 --live
  halfdone replay cache.halfdone -- .venv/bin/python program.py)");
  return {&app, replay_command, probe::kFailedStatus, true};
}

Subcommand add_explore(CLI::App& top, Options& options) {
  CLI::App& app =
      *top.add_subcommand("explore", "Cancel at each boundary, and report what was left half done");
  add_recording(app, options, false);
  app.add_option("-o,--output", options.output,
                 "The recording (default: one is kept if there is a finding)")
      ->type_name("FILE");
  add_json(app, options);
  app.add_option("--op", options.operations,
                 "Only cancel calls of this function, and make each afresh; a glob, and repeatable")
      ->type_name("FUNCTION")
      ->allow_extra_args(false);
  app.add_option("--contracts", options.contracts,
                 "Read these (default: the nearest halfdone.toml)")
      ->type_name("FILE");
  app.add_option("-j,--jobs", options.jobs, "Runs side by side (default: all cores)")
      ->type_name("N")
      ->check(from_one());
  app.add_option_function<std::string>(
         "--budget", [&](const std::string& text) { options.budget = parse_duration(text); },
         "Stop after this long, such as 90s or 5m")
      ->type_name("TIME");
  auto* live =
      app.add_flag("--live", options.live,
                   "Let a run that leaves the recording reach the peers that the program used");
  app.add_flag("--offline", options.offline, "Reach no outside peer, and never ask")
      ->excludes(live);
  app.add_option("--reset", options.reset,
                 "Run this shell command before each live run, to put a server's state back")
      ->type_name("CMD");
  app.add_option(
         "--runs", options.runs,
         "How runs are made: forked from snapshots (default), replayed from the start, or live")
      ->transform(CLI::IsMember({"forked", "replayed", "live"}, CLI::ignore_case).description(""))
      ->type_name("HOW");
  app.add_flag("--exhaustive", options.exhaustive,
               "Try every repeat of a loop and every step of a wait, and run all tests each time");
  app.add_option("--cancel-at", options.cancel_at,
                 "Try only this boundary or injection, and keep its run whatever it shows")
      ->type_name("ID")
      ->transform(CLI::detail::to_lower);
  app.add_flag("--add", options.add,
               "Keep the recording's own contracts, verdicts and runs, and add to them");
  app.add_option_function<std::string>(
         "--shard", [&](const std::string& text) { parse_shard(text, options); },
         "Try only this share of the injections; halfdone merge joins the recordings")
      ->type_name("I/N")
      ->excludes("--add", "--cancel-at");
  app.add_flag("--afresh", options.afresh, "Record the recording's command anew, as after a fix")
      ->excludes("--add");
  app.add_flag("--progress", options.progress, "Report progress also where there is no terminal");
  add_trust(app, options);
  app.footer(
      R"(Give a recording, or a command after --. The exit status is 0 for no confirmed finding, 1 for one,
2 if halfdone failed, and 3 for no full answer.

Examples:
  halfdone explore -- pytest tests/test_cache.py
  halfdone explore -- cargo test
  halfdone explore --op 'shop.cache.Client.*' -- pytest tests/test_cache.py
  halfdone explore --live -o cache.halfdone -- python program.py)");
  return {&app, explore_command, kFailed, true};
}

Subcommand add_show(CLI::App& top, Options& options) {
  CLI::App& app = *top.add_subcommand("show", "List a recording's tasks, boundaries and findings");
  add_recording(app, options, true);
  add_json(app, options);
  app.footer("Nothing in the recording is executed.\n\nExample:\n  halfdone show cache.halfdone");
  return {&app, show_command, kFailed, false};
}

Subcommand add_merge(CLI::App& top, Options& options) {
  CLI::App& app = *top.add_subcommand("merge", "Join the shards of one sweep into one recording");
  app.add_option("FILE", options.files, "Recordings from explore")->required()->type_name("");
  app.add_option("-o,--output", options.output, "The joined recording")
      ->required()
      ->type_name("FILE");
  add_json(app, options);
  app.footer(
      "Nothing in the recordings is executed.\n\nExample:\n  halfdone merge shard-*.halfdone -o "
      "all.halfdone");
  return {&app, merge_command, kFailed, false};
}

Subcommand add_gui(CLI::App& top, Options& options) {
  CLI::App& app = *top.add_subcommand("gui", "Investigate a recording in a window");
  add_recording(app, options, false);
  app.add_option("--screenshot", options.screenshot,
                 "Only draw the opening view to this file; needs no display")
      ->type_name("PNG");
  app.add_option("--size", options.size, "Of the screenshot (default 1366x768)")
      ->type_name("WxH")
      ->needs("--screenshot");
  app.add_option("--theme", options.theme, "Default: the one last chosen, or the desktop's")
      ->transform(CLI::IsMember({"light", "dark"}, CLI::ignore_case))
      ->type_name("");
  app.footer(
      "Nothing in the recording is executed until you ask for it.\n\nExample:\n  halfdone gui "
      "cache.halfdone");
  return {&app, gui_command, kFailed, false};
}

Subcommand add_doctor(CLI::App& top) {
  CLI::App& app =
      *top.add_subcommand("doctor", "Say what works on this machine, and what its kernel enforces");
  app.footer("Example:\n  halfdone doctor");
  return {&app, doctor_command, kFailed, false};
}

int run(std::span<char*> words) {
  Options options;
  CLI::App top(
      "halfdone records a test, runs it again with cancellation injected at each await,\n"
      "and shows what was left half done.\n",
      "halfdone");
  top.set_version_flag("--version", "halfdone " HALFDONE_VERSION);
  top.require_subcommand(0, 1);
  const Subcommand subcommands[] = {add_explore(top, options),
                                    add_replay(top, options),
                                    add_gui(top, options),
                                    add_record(top, options),
                                    add_show(top, options),
                                    add_merge(top, options),
                                    add_doctor(top)};
  top.footer(R"(Examples:
  halfdone explore -o cache.halfdone -- pytest tests/test_cache.py
  halfdone gui cache.halfdone
  halfdone replay cache.halfdone --finding 1)");

  for (const Subcommand& subcommand : subcommands) {
    refuse_empty_values(*subcommand.app);
    if (subcommand.takes_command) {
      subcommand.app->formatter(std::make_shared<UsageWithCommand>());
    }
  }

  const auto dashes = std::ranges::find(words, std::string_view("--"));
  options.command.assign(dashes == words.end() ? dashes : dashes + 1, words.end());
  const auto* chosen = std::ranges::find_if(subcommands, [&](const Subcommand& one) {
    return words.size() > 1 && one.app->get_name() == words[1];
  });
  const bool known = chosen != std::end(subcommands);
  try {
    if (!known && words.size() > 1 && words[1][0] != '-') {
      throw std::runtime_error(std::string("there is no command ") + words[1] +
                               "; see halfdone --help");
    }
    top.parse(static_cast<int>(dashes - words.begin()), words.data());
    if (!known) {
      std::cerr << top.help();
      return kFailed;
    }
    if (!chosen->takes_command && !options.command.empty()) {
      throw std::runtime_error(chosen->app->get_name() + " takes no command");
    }
    return chosen->run(options);
  } catch (const CLI::Success& done) {
    return top.exit(done);
  } catch (const CLI::ParseError& error) {
    const bool stray =
        dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr && known && chosen->takes_command;
    say(std::string(error.what()) + (stray ? " (a command to run goes after --)" : "") +
        "; see halfdone " + (known ? chosen->app->get_name() + " " : "") + "--help");
  } catch (const std::exception& error) {
    show_status("");
    say(error.what());
  }
  return known ? chosen->failure_status : kFailed;
}

}  // namespace
}  // namespace halfdone::cli

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape)
  // With a standard stream closed, one of halfdone's own files would take its number.
  for (int stream = 0; stream < 3; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) {
      open("/dev/null", O_RDWR);
    }
  }
  return halfdone::cli::run({words, static_cast<std::size_t>(count)});
}
