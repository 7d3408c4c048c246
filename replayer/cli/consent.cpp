#include "replayer/cli/consent.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "recorder/launch/recording_file.hpp"
#include "replayer/cli/terminal.hpp"
#include "replayer/report/report.hpp"
#include "replayer/runs/relaunch.hpp"

namespace halfdone::cli {

void require_trust(const Reader& reader, const Options& options, const Command& command,
                   const std::vector<Variable>& variables, const RecordedRun& run) {
  if (options.trust || reader.sealed_by(user_key())) {
    return;
  }
  std::string launches = describe_launch(command, variables);
  for (const auto& [id, one] : run.processes) {
    if (one.process.launched) {
      launches +=
          "\nand\n" + describe_launch(command_here(one.process.command), variables_below(run, one));
    }
  }
  say(fmt::format("{} was not made by you. Running it executes:\n{}", options.file, launches));
  if (!ask("Run it?")) {
    throw std::runtime_error("not run; pass --trust if you trust it");
  }
}

std::optional<std::string> refusal_of_peers(const Peers& peers, const Options& options) {
  if (peers.outside.empty() || options.live) {
    return std::nullopt;
  }
  const std::string names = fmt::format("{}", fmt::join(peers.outside, ", "));
  if (!options.offline &&
      ask(fmt::format(
          "The program talks to {}. Run it again against that, cancelling its requests half way?",
          names))) {
    return std::nullopt;
  }
  return fmt::format("injected runs need {}, and may reach it only with --live", names);
}

}  // namespace halfdone::cli
