#include "recorder/adapters/native/traits.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

namespace halfdone::native {
namespace {

using namespace std::string_view_literals;

int inspect(dl_phdr_info* program, std::size_t /*size*/, void* result) {
  const auto says = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(
        std::span(program->dlpi_phdr, program->dlpi_phnum), [&](const Elf64_Phdr& segment) {
          const auto* text = reinterpret_cast<const char*>(program->dlpi_addr + segment.p_vaddr);
          return segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0 &&
                 // Some linkers keep constants in the one segment that holds the code.
                 ((segment.p_flags & PF_X) == 0 || segment.p_offset == 0) &&
                 std::ranges::any_of(words, [&](std::string_view word) {
                   return memmem(text, segment.p_filesz, word.data(), word.size()) != nullptr;
                 });
        });
  };
  *static_cast<Traits*>(result) = {
      says({"halfdone_native_task"}),
      says({"/tokio-", "/async-io-", "4asio", "libkj-async", "kj/async"}),
      says({"epoll_wait", "epoll_pwait", "\0poll\0"sv, "\0ppoll\0"sv, "libuv.so", "libevent"}),
      says({"RUST_TEST_NOCAPTURE"})                   ? Harness::libtest
      : says({"GTEST_SHARD_STATUS_FILE", "libgtest"}) ? Harness::googleTest
                                                      : Harness::none};
  return 1;  // the executable comes first
}

}  // namespace

Traits inspect_program() {
  Traits traits;
  if (dlsym(RTLD_DEFAULT, "Py_GetVersion") == nullptr) {
    dl_iterate_phdr(inspect, &traits);
  }
  return traits;
}

}  // namespace halfdone::native
