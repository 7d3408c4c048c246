#include "replayer/cli/terminal.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <iostream>

#include "recorder/launch/interrupt.hpp"
#include "recorder/probe/shared.hpp"

namespace halfdone::cli {

void say(std::string_view message) { std::cerr << "halfdone: " + printable(message) + "\n"; }

void say_notices(const std::vector<Notice>& notices) {
  for (const Notice& notice : notices) {
    say((notice.kind == NoticeKind::divergence ? "the replay diverged: " : "") + notice.text);
  }
}

bool can_ask() { return isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0; }

bool ask(std::string_view question) {
  if (!can_ask()) {
    return false;
  }
  std::cerr << "halfdone: " << printable(question) << " [y/N] ";
  pollfd typed{STDIN_FILENO, POLLIN, 0};
  constexpr int kPatienceMs = 100;
  while (poll(&typed, 1, kPatienceMs) <= 0) {
    if (interrupt::received() != 0) {
      std::cerr << '\n';
      return false;
    }
  }
  std::string answer;
  std::getline(std::cin, answer);
  std::erase_if(answer, [](unsigned char letter) { return std::isspace(letter) != 0; });
  return strcasecmp(answer.c_str(), "y") == 0 || strcasecmp(answer.c_str(), "yes") == 0;
}

void show_status(std::string_view text) {
  if (isatty(STDERR_FILENO) != 0) {
    std::cerr << fmt::format("\r{}\x1b[K", text);
  }
}

int exit_status(const Ending& ending) {
  constexpr int kSignalled = 128;
  switch (ending.how) {
    case Ending::How::exited:
      return ending.code;
    case Ending::How::signalled:
      return kSignalled + ending.code;
    case Ending::How::hung:
      return probe::kHungStatus;
    default:
      return probe::kFailedStatus;
  }
}

}  // namespace halfdone::cli
