#include "recorder/probe/session.hpp"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <cinttypes>
#include <cstdio>
#include <unordered_map>
#include <unordered_set>

#include "recorder/probe/busy.hpp"
#include "recorder/probe/hash.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/paths.hpp"
#include "recorder/probe/sys.hpp"

namespace halfdone::probe::session {
namespace {

constexpr std::string_view kPreload = "LD_PRELOAD=";

struct State {
  int descriptor = -1;
  char* head = nullptr;
  Slot* slot = nullptr;
  std::uint32_t process = 0;
  std::uint32_t parent = 0;
  std::uint64_t lineage = 0;
  std::uint64_t forks = 0;
  std::uint16_t flags = 0;
  std::string probe_path;
  std::string command;
  std::unordered_map<std::string, std::string> given;
  std::unordered_set<std::string> looked_up;
};

State& state() { return immortal<State>(); }

char* map(std::size_t offset, std::size_t size) {
  const long address =
      sys(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, state().descriptor, offset);
  return failed(address) ? nullptr : reinterpret_cast<char*>(address);
}

void take_slot() {
  State& self = state();
  self.parent = self.process;
  self.process = control().processes.fetch_add(1) + 1;
  if (self.process <= kMaxProcesses) {
    self.slot = reinterpret_cast<Slot*>(map(slot_offset(self.process), sizeof(Slot)));
  }
  if (self.process > kMaxProcesses || self.slot == nullptr) {
    sys(SYS_exit_group, kFailedStatus);
  }
  begin_again();
}

// The probe comes first in LD_PRELOAD. Returns false if nothing else is left in the entry.
bool strip_preload(char*& entry) {
  const std::string_view libraries = entry + kPreload.size();
  const std::size_t end = libraries.find(':');
  state().probe_path = libraries.substr(0, end);
  if (end == std::string_view::npos) {
    return false;
  }
  entry += end + 1;
  std::memcpy(entry, kPreload.data(), kPreload.size());
  return true;
}

bool is_session_entry(std::string_view entry) {
  return entry.substr(0, entry.find('=')) == kSessionVariable;
}

char** find_session_entry(char** environment) {
  while (*environment != nullptr && !is_session_entry(*environment)) {
    ++environment;
  }
  return environment;
}

std::string session_entry(std::uint64_t lineage) {
  std::array<char, 96> text{};
  std::snprintf(text.data(), text.size(), "%s=%d:%" PRIu32 ":%" PRIx64, kSessionVariable,
                state().descriptor, state().process, lineage);
  return text.data();
}

void take_environment(char** environment) {
  char** kept = environment;
  char** entry = environment;
  for (; *entry != nullptr; ++entry) {
    if (is_session_entry(*entry) ||
        (std::string_view(*entry).starts_with(kPreload) && !strip_preload(*entry))) {
      continue;
    }
    const std::string_view text = *entry;
    state().given.emplace(text.substr(0, text.find('=')), text);
    *kept++ = *entry;
  }
  std::fill(kept, entry, nullptr);
}

bool is_shell(std::string_view program) {
  program.remove_prefix(program.rfind('/') + 1);
  return program == "sh" || program == "bash" || program == "dash" || program == "zsh";
}

// A script's interpreter has put itself in front of the arguments.
std::string describe_command(char** arguments) {
  const std::string_view asked_for = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  bool script = false;
  std::string listed;
  for (char** argument = arguments; *argument != nullptr; ++argument) {
    script = script || (argument != arguments && argument - arguments <= 2 &&
                        asked_for == *argument && asked_for != arguments[0]);
    (listed += '\0') += *argument;
  }
  if (script) {
    add_script(asked_for);
  } else if (arguments[0] != nullptr && arguments[1] != nullptr && is_shell(arguments[0])) {
    add_script(arguments[1]);
  }
  return std::string(script ? arguments[0] : asked_for) + listed;
}

}  // namespace

bool attach(char** environment) {
  char** entry = find_session_entry(environment);
  State& self = state();
  // NOLINTNEXTLINE(cert-err34-c): halfdone wrote the numbers
  if (*entry == nullptr || std::sscanf(std::strchr(*entry, '='), "=%d:%" SCNu32 ":%" SCNx64,
                                       &self.descriptor, &self.process, &self.lineage) != 3) {
    return false;
  }
  // Only a memfd has seals: an unprobed launcher may have reused the number.
  if (failed(sys(SYS_fcntl, self.descriptor, F_GET_SEALS))) {
    return false;
  }
  self.head = map(0, kHeadSize);
  return self.head != nullptr;
}

void begin(char** arguments, char** environment, std::uint16_t flags) {
  take_environment(environment);
  state().command = describe_command(arguments);
  state().flags = flags;
  take_slot();
  if ((flags & kLaunched) != 0) {
    note_lookup("LD_LIBRARY_PATH");
  }
  // libc looks these up without calling the getenv that the probe can see.
  for (const char* name : {"TZ", "LANG", "LC_ALL", "LC_CTYPE"}) {
    note_lookup(name);
  }
}

void begin_again() {
  const State& self = state();
  journal::open(control(), *self.slot);
  journal::define(Definition::process, {.call = self.flags,
                                        .subject = self.parent,
                                        .value = sys(SYS_getpid),
                                        .detail = static_cast<std::int64_t>(self.lineage),
                                        .data = working_directory() + '\0' + self.command});
}

void hand_on(char** environment, Start how) {
  *find_session_entry(environment) =
      (new std::string(session_entry(static_cast<std::uint64_t>(how))))->data();
}

void leave(char** environment) {
  take_environment(environment);
  sys(SYS_close, state().descriptor);
}

void* replayer_area() { return state().head + kReplayerAreaOffset; }
Control& control() { return *reinterpret_cast<Control*>(state().head); }
Slot& slot() { return *state().slot; }
std::uint32_t process() { return state().process; }
std::uint64_t lineage() { return state().lineage; }
int descriptor() { return state().descriptor; }

void move_descriptor() {
  int& descriptor = state().descriptor;
  const long moved = sys(SYS_fcntl, descriptor, F_DUPFD, descriptor / 2);
  sys(SYS_close, descriptor);
  descriptor = static_cast<int>(moved);
}

void count_fork() { ++state().forks; }

void enter_forked_child() {
  State& self = state();
  self.lineage = mix(self.lineage, self.forks);
  self.forks = 0;
  sys(SYS_munmap, self.slot, sizeof(Slot));
  self.flags = (self.flags & kNative) | kForked;
  take_slot();
}

std::vector<std::string> environment_for_exec(const char* const* environment) {
  const State& self = state();
  std::vector<std::string> entries;
  std::string preload = std::string(kPreload) + self.probe_path;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view entry = *environment;
    if (is_session_entry(entry)) {
      continue;
    }
    if (entry.starts_with(kPreload)) {
      (preload += ':') += entry.substr(kPreload.size());
    } else {
      entries.emplace_back(entry);
    }
  }
  entries.push_back(preload);
  entries.push_back(session_entry(mix(self.lineage, "exec")));
  return entries;
}

void note_lookup(std::string_view name) {
  State& self = state();
  const auto [key, first] = self.looked_up.emplace(name);
  if (first && !name.empty() && name.find('=') == std::string_view::npos) {
    const auto found = self.given.find(*key);
    journal::define(Definition::variable,
                    {.data = found == self.given.end() ? name : found->second});
  }
}

}  // namespace halfdone::probe::session
