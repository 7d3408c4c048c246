#include "recorder/adapters/native/stacks.hpp"

#include <link.h>

#include <climits>
#include <span>
#include <unordered_map>

#include "recorder/adapters/native.h"
#include "recorder/adapters/native/unwinding.hpp"
#include "recorder/probe/busy.hpp"
#include "recorder/probe/contract_text.hpp"
#include "recorder/probe/hash.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/question.hpp"
#include "recorder/probe/sys.hpp"
#include "recorder/symbols/native_frames.hpp"

namespace halfdone::native {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

struct Loaded {
  std::uintptr_t address = 0;
  std::uintptr_t base = 0;
  std::string path;
};

const std::string& executable_path() {
  static const std::string& path = *new std::string([] {
    std::string read(PATH_MAX, '\0');
    read.resize(std::max(sys(SYS_readlink, "/proc/self/exe", read.data(), read.size()), 0L));
    return read;
  }());
  return path;
}

// With an address of 0, the executable.
Loaded file_that_holds(std::uintptr_t address) {
  Loaded found{address};
  dl_iterate_phdr(
      [](dl_phdr_info* file, std::size_t /*size*/, void* result) {
        Loaded& loaded = *static_cast<Loaded*>(result);
        for (const Elf64_Phdr& segment : std::span(file->dlpi_phdr, file->dlpi_phnum)) {
          if (loaded.address == 0 ||
              (segment.p_type == PT_LOAD &&
               loaded.address - file->dlpi_addr - segment.p_vaddr < segment.p_memsz)) {
            loaded.base = file->dlpi_addr;
            loaded.path = *file->dlpi_name != '\0' ? file->dlpi_name : executable_path();
            return 1;
          }
        }
        return 0;
      },
      &found);
  return found;
}

std::string ask_about(Asking asking, std::span<const std::uintptr_t> addresses) {
  std::string question;
  for (const std::uintptr_t address : addresses) {
    const Loaded file = file_that_holds(address);
    if (!file.path.empty() &&
        !symbols::holds_any(file.path, {"/libhalfdone-probe", "/libc.so", "/libstdc++.so",
                                        "/libgcc_s.so", "/libasan.so", "/ld-linux", "/libstd-"})) {
      add_field(question, file.path);
      add_field(question, std::to_string(address - file.base));
    }
  }
  return ask(asking, question);
}

Here define(std::string_view answer, StackId caller, const char* own_file, std::uint32_t own_line) {
  if (const std::string missing = take_field(answer); !missing.empty()) {
    journal::notice(NoticeKind::remark, missing);
  }
  Here made{caller, !take_field(answer).empty()};
  while (!answer.empty()) {
    const std::string file = take_field(answer);
    const std::uint32_t line = std::stoul(take_field(answer));
    const std::string function = take_field(answer);
    made.stack = halfdone_stack(made.stack, own_file != nullptr ? own_file : file.c_str(),
                                own_line != 0 ? own_line : line, function.c_str(),
                                std::stoi(take_field(answer)));
  }
  return made;
}

}  // namespace

Here here() {
  const BusyScope busy;
  const Trace& trace = current_trace();
  const auto [known, is_new] =
      immortal<std::unordered_map<std::uint64_t, Here>>().try_emplace(trace.hash);
  if (is_new) {
    known->second = define(ask_about(Asking::stack, trace.addresses), 0, nullptr, 0);
  }
  return known->second;
}

std::vector<Function> find_functions(const std::vector<std::string_view>& names) {
  const Loaded program = file_that_holds(0);
  std::string question;
  add_field(question, program.path);
  for (const std::string_view name : names) {
    add_field(question, name);
  }
  const std::string answer = ask(Asking::functions, question);
  std::vector<Function> found;
  for (std::string_view fields = answer; !fields.empty();) {
    found.push_back({take_field(fields), program.base + std::stoull(take_field(fields))});
  }
  return found;
}

}  // namespace halfdone::native

using namespace halfdone;  // NOLINT(google-build-using-namespace)

uint32_t halfdone_native_stack() { return native::gathers ? native::here().stack : 0; }

uint32_t halfdone_code_stack(uint32_t caller, const void* code, const char* file, uint32_t line) {
  if (!native::gathers) {
    return 0;
  }
  const probe::BusyScope busy;
  const auto address = reinterpret_cast<std::uintptr_t>(code);
  const auto [known, is_new] =
      probe::immortal<std::unordered_map<std::uintptr_t, std::string>>().try_emplace(address);
  if (is_new) {
    known->second = native::ask_about(probe::Asking::code, {&address, 1});
  }
  return native::define(known->second, caller, file, line).stack;
}
