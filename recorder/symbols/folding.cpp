#include "recorder/symbols/folding.hpp"

#include "recorder/symbols/native_frames.hpp"

namespace halfdone::symbols {
namespace {

// Rust crates and C++ namespaces.
bool is_runtime_package(std::string_view name) {
  constexpr std::string_view kNames[] = {
      "tokio",     "tokio_util", "mio",           "socket2",    "smol",           "async_io",
      "async_net", "async_task", "async_channel", "async_lock", "async_std",      "async_executor",
      "blocking",  "polling",    "rustix",        "parking",    "event_listener", "halfdone",
      "asio",      "kj",         "testing",       "test"};
  return name.starts_with("futures") || std::ranges::count(kNames, name) > 0;
}

// A method may be on another crate's type, so a downloaded crate goes by its folder.
std::string package_of(const Frame& frame) {
  constexpr std::string_view kRegistry = "/registry/src/";
  if (const std::size_t at = frame.file.find(kRegistry); at != std::string::npos) {
    std::string crate = frame.file.substr(frame.file.find('/', at + kRegistry.size()) + 1);
    crate.resize(std::min(crate.rfind('-', crate.find('.')), crate.size()));
    std::ranges::replace(crate, '-', '_');
    return crate;
  }
  const std::string& name = frame.function;
  return name.starts_with("boost::asio") ? "asio" : name.substr(0, name.find("::"));
}

// The language's own library, and wrappers that only pass a poll on.
bool is_glue(const Frame& frame) {
  const std::string package = package_of(frame);
  const bool is_standard = frame.line != 0
                               ? holds_any(frame.file, {"/rustc/", "/rustlib/", "/include/c++/"})
                               : package == "std" || package == "core" || package == "alloc";
  return is_standard || frame.function.empty() || frame.function.starts_with("__") ||
         package == "halfdone" ||
         holds_any(frame.file, {"/include/halfdone/", "/adapters/rust/src/"}) ||
         (package == "tokio" &&
          holds_any(frame.file, {"/src/macros/", "/src/future/poll_fn.rs"})) ||
         holds_any(frame.function, {"::coop::", "::MaybeDone::", "::Instrumented::", "::Fuse::",
                                    "::PollFn::", "::FutureExt::", "::CatchUnwind::"});
}

bool is_executor(const Frame& frame) {
  return origin_of(frame) == Origin::runtime &&
         holds_any(frame.function,
                   {"block_on", "task::core::Core::poll", "harness::poll_future",
                    "harness::cancel_task", "Harness::poll", "Harness::shutdown",
                    "runtime::task::raw::poll", "async_task::raw::RawTask::run",
                    "scheduler::do_run_one", "scheduler::do_poll_one", "scheduler::do_wait_one",
                    "scheduler::run", "io_context::run", "kj::EventLoop::turn", "kj::_::waitImpl",
                    "CoroFrame::run", "__rust_begin_short_backtrace", "testing::internal::Handle"});
}

bool is_select(const Frame& frame) {
  return package_of(frame) == "tokio" && frame.file.ends_with("/src/macros/select.rs");
}

}  // namespace

Origin origin_of(const Frame& frame) {
  const bool installed = holds_any(
      frame.file, {"/registry/src/", "/git/checkouts/", "/vendor/", "/_deps/", "/vcpkg", "/.conan",
                   "/usr/include/", "/usr/lib/", "/usr/local/include/", "/rust/deps/"});
  // The program may have a crate or namespace of such a name too.
  const bool may_be_runtime = installed || frame.line == 0;
  if (is_glue(frame) || holds_any(frame.file, {"/asio/", "/libkj", "/kj/async"}) ||
      (may_be_runtime && is_runtime_package(package_of(frame)))) {
    return Origin::runtime;
  }
  return installed || frame.file.find(".so") != std::string::npos ? Origin::library
                                                                  : Origin::program;
}

std::vector<Frame> fold(const std::vector<Frame>& frames) {
  std::vector<Frame> folded;
  bool raced = false;
  for (Frame frame : frames) {
    if (is_executor(frame)) {
      break;
    }
    if (is_select(frame)) {
      frame.function = kSelectMacro;
    } else if (is_glue(frame)) {
      continue;
    }
    frame.origin = origin_of(frame);
    const bool is_runtimes = frame.origin == Origin::runtime;
    const bool races = is_runtimes && is_race(frame.function);
    if (!folded.empty() && is_runtimes && folded.back().origin == Origin::runtime &&
        raced == races) {
      folded.back() = std::move(frame);
    } else if (folded.empty() || folded.back().function != frame.function) {
      // A closure has its function's name, and the line that tells more.
      folded.push_back(std::move(frame));
    }
    raced = races;
  }
  return folded;
}

bool is_in_blocking_pool(const std::vector<Frame>& frames) {
  const auto found = std::ranges::find_if(frames, [](const Frame& frame) {
    return holds_any(frame.function, {"tokio::runtime::scheduler", "tokio::runtime::blocking::pool",
                                      "tokio::task::local"});
  });
  return found != frames.end() && found->function.find("::pool") != std::string::npos;
}

}  // namespace halfdone::symbols
