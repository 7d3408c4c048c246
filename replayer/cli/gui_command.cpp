#include <unistd.h>

#include "recorder/launch/descriptor.hpp"
#include "recorder/launch/executable.hpp"
#include "replayer/cli/commands.hpp"

namespace halfdone::cli {

// The window is a program of its own, so that the rest runs where there is no Qt.
int gui_command(const Options& options) {
  const std::filesystem::path program = companion("bin/halfdone-gui");
  checked(execl(program.c_str(), program.c_str(), options.file.c_str(), options.screenshot.c_str(),
                options.size.c_str(), options.theme.c_str(), nullptr),
          "cannot start " + program.string() + ", which is built only where Qt 6 is installed");
  return kFailed;
}

}  // namespace halfdone::cli
