// Places in the program: where a check was called from, and where a call waits.
#pragma once

#include <dlfcn.h>

#include <algorithm>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "halfdone/detail/task.hpp"

namespace halfdone::detail {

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

inline bool is_runtimes(const Await& await) {
  Dl_info library{};
  if (await.file == nullptr) {
    dladdr(await.code, &library);
  }
  const char* path = await.file != nullptr ? await.file : library.dli_fname;
  for (const char* part : {"include/halfdone/", "asio/impl/", "asio/experimental/", "/libkj"}) {
    if (path != nullptr && std::string_view(path).find(part) != std::string_view::npos) {
      return true;
    }
  }
  return false;
}

inline Await innermost_of_program(const std::vector<Await>& awaits, const Await& otherwise) {
  const auto found = std::find_if_not(awaits.rbegin(), awaits.rend(), is_runtimes);
  return found != awaits.rend() ? *found : otherwise;
}

}  // namespace halfdone::detail
