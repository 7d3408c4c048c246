#include "recorder/launch/executable.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cstring>
#include <sstream>

#include "recorder/launch/descriptor.hpp"

namespace halfdone {

namespace fs = std::filesystem;

Command find_command(const std::vector<std::string>& arguments) {
  if (arguments.empty()) {
    throw std::runtime_error("no command was given: it goes after --");
  }
  const std::string& name = arguments.front();
  Command command{name, arguments, fs::current_path()};
  if (name.find('/') != std::string::npos) {
    checked(access(name.c_str(), X_OK), "cannot run " + name);
    return command;
  }
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/usr/bin:/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    command.executable = fs::path(folder.empty() ? "." : folder) / name;
    if (access(command.executable.c_str(), X_OK) == 0 && !fs::is_directory(command.executable)) {
      return command;
    }
  }
  throw std::runtime_error(fmt::format("cannot run {}: no such command on the PATH", name));
}

std::optional<std::string> why_unfollowed(const fs::path& program) {
  const auto because = [&](std::string_view cause) {
    return fmt::format("{} is {}, so halfdone cannot follow it", program.string(), cause);
  };
  const Descriptor file(open(program.c_str(), O_RDONLY | O_CLOEXEC));
  Elf64_Ehdr header{};
  struct stat status{};
  if (read(file.get(), &header, sizeof header) != sizeof header ||
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || fstat(file.get(), &status) != 0) {
    return std::nullopt;
  }
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64) {
    return because("not an x86-64 program");
  }
  if (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
      ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid())) {
    return because("set-user-ID or set-group-ID");
  }
  for (unsigned index = 0; index < header.e_phnum; ++index) {
    Elf64_Phdr segment{};
    const auto offset = static_cast<off_t>(header.e_phoff + (index * sizeof segment));
    if (pread(file.get(), &segment, sizeof segment, offset) > 0 && segment.p_type == PT_INTERP) {
      return std::nullopt;
    }
  }
  return because("a static binary");
}

fs::path companion(std::string_view path) {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / path;
}

fs::path probe_library() {
  const fs::path library = companion("lib/libhalfdone-probe.so");
  checked(access(library.c_str(), R_OK), "cannot find the probe at " + library.string());
  return library;
}

}  // namespace halfdone
