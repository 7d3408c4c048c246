// Places in the program: where a check was called from, and where a call waits.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <cstdint>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace halfdone::detail {

// One frame of an await stack. Without a file, the debug information gives the line.
struct Await {
  const void* code = nullptr;
  const char* file = nullptr;
  std::uint32_t line = 0;
  const void* frame = nullptr;
};

// As a default argument, the place of the caller.
[[gnu::noinline]] inline Await here(const char* file = __builtin_FILE(),
                                    std::uint32_t line = __builtin_LINE()) {
  return {static_cast<const char*>(__builtin_return_address(0)) - 1, file, line};
}

// A place without a line is given as addr2line takes it.
inline std::string describe_place(const Await& await) {
  const auto name_of = [](std::string_view path) { return path.substr(path.rfind('/') + 1); };
  std::ostringstream text;
  if (await.file != nullptr) {
    text << name_of(await.file) << ':' << await.line;
  } else if (Dl_info module{}; dladdr(await.code, &module) != 0) {
    text << name_of(module.dli_fname) << "+0x" << std::hex
         << static_cast<const char*>(await.code) - static_cast<const char*>(module.dli_fbase);
  }
  return text.str();
}

inline bool is_runtimes(std::string_view path) {
  const auto has = [path](std::string_view part) { return path.find(part) != path.npos; };
  return has("include/halfdone/") || has("asio/impl/") || has("asio/experimental/") ||
         has("/libkj");
}

inline bool is_programs(const Await& await) {
  if (await.file != nullptr) {
    // Searching a path costs more than a step, and most awaits are in the file of the last.
    static thread_local const char* programs_file = nullptr;
    if (await.file != programs_file && !is_runtimes(await.file)) {
      programs_file = await.file;
    }
    return await.file == programs_file;
  }
  Dl_info module{};
  return dladdr(await.code, &module) == 0 || !is_runtimes(module.dli_fname);
}

inline Await innermost_of_program(const std::vector<Await>& awaits, const Await& otherwise) {
  const auto found = std::find_if(awaits.rbegin(), awaits.rend(), is_programs);
  return found != awaits.rend() ? *found : otherwise;
}

}  // namespace halfdone::detail
