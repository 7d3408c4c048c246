#include "recorder/symbols/answers.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <mutex>
#include <set>
#include <unordered_map>

#include "recorder/probe/contract_text.hpp"
#include "recorder/probe/question.hpp"
#include "recorder/symbols/folding.hpp"
#include "recorder/symbols/module.hpp"
#include "recorder/symbols/names.hpp"
#include "recorder/symbols/native_frames.hpp"

namespace halfdone::symbols {
namespace {

using probe::add_field;
using probe::Asking;
using probe::take_field;

struct Known {
  explicit Known(const std::string& path) : module(path) {}

  Module module;
  std::map<std::string, std::string, std::less<>> functions;  // answers, by question
};

std::mutex mutex;

Known& known_file(const std::string& path) {
  static auto& files =
      *new std::map<std::pair<std::string, std::filesystem::file_time_type>, Known>;
  std::error_code missing;
  return files.try_emplace({path, std::filesystem::last_write_time(path, missing)}, path)
      .first->second;
}

std::string what_is_missing(const std::vector<Frame>& all) {
  const auto is_own = [](const Frame& frame) { return origin_of(frame) == Origin::program; };
  const auto bare = std::ranges::find_if(all, [&](const Frame& frame) {
    return frame.line == 0 && is_own(frame) && frame.function != "main" &&
           frame.function != "_start";
  });
  if (bare == all.end() ||
      std::ranges::any_of(all, [&](const Frame& one) { return one.line != 0 && is_own(one); }) ||
      !std::filesystem::is_regular_file(bare->file) ||
      bare->file.find(".so") != std::string::npos) {
    return {};
  }
  return fmt::format(
      "{} {}; for files and lines, build it with -g, or with debug = true in Cargo's profile",
      std::filesystem::path(bare->file).filename().string(),
      known_file(bare->file).module.has_symbols()
          ? "has no debug information, so its stacks have only the functions that were not inlined"
          : "is stripped, so its stacks have only addresses");
}

std::string answer_stack(std::string_view fields, bool of_thread) {
  std::vector<Frame> all;
  while (!fields.empty()) {
    const std::string path = take_field(fields);
    const std::uint64_t address = std::strtoull(take_field(fields).c_str(), nullptr, 10);
    const std::vector<Frame>& frames = known_file(path).module.frames_at(address);
    all.insert(all.end(), of_thread ? frames.begin() : frames.end() - 1, frames.end());
  }
  std::vector<Frame> frames = of_thread ? fold(all) : all;
  std::erase_if(frames, [](const Frame& frame) { return frame.function == "_start"; });
  std::string answer;
  add_field(answer, what_is_missing(all));
  add_field(answer, is_in_blocking_pool(all) ? "pool" : "");
  for (; !frames.empty(); frames.pop_back()) {
    const Frame& frame = frames.back();
    add_field(answer, frame.file);
    add_field(answer, std::to_string(frame.line));
    add_field(answer, frame.function);
    add_field(answer,
              std::to_string(static_cast<int>(of_thread ? frame.origin : origin_of(frame))));
  }
  return answer;
}

// Each run asks what the one before it asked, unless a file has been built anew.
const std::string& remembered_stack(std::string_view fields, bool of_thread) {
  static auto& answers = *new std::unordered_map<std::string, std::string>;
  std::string key = fmt::format("{}{}", of_thread, fields);
  std::string last_path;
  for (std::string_view rest = fields; !rest.empty(); take_field(rest)) {
    if (std::string path = take_field(rest); path != last_path) {
      key += fmt::to_string(fmt::ptr(&known_file(path)));
      last_path = std::move(path);
    }
  }
  const auto [entry, is_new] = answers.try_emplace(std::move(key));
  if (is_new) {
    entry->second = answer_stack(fields, of_thread);
  }
  return entry->second;
}

std::string find_functions(Module& module, std::string_view fields) {
  std::set<std::string> wanted;
  std::vector<std::string> last_parts;
  while (!fields.empty()) {
    const std::string name = take_field(fields);
    last_parts.push_back(name.substr(name.rfind(':') + 1));
    wanted.insert(name);
  }
  const bool wants_coroutines = wanted.contains(std::string(probe::kCoroutines));
  std::string answer;
  module.for_each_function([&](const char* symbol, std::uint64_t address) {
    const std::string_view mangled = symbol;
    std::string name;
    if (ends_with_any(mangled, {".actor", ".resume"})) {
      name = wants_coroutines && origin_of(module.frames_at(address).back()) != Origin::runtime
                 ? probe::kCoroutines
                 : "";
    } else if (std::ranges::any_of(last_parts, [&](const std::string& part) {
                 return mangled.find(part) != std::string_view::npos;
               })) {
      // A function's closures have its plain name too.
      name = holds_any(mangled, {"closure", "_RNC"}) ? "" : plain_name(symbol);
    }
    if (wanted.contains(name)) {
      add_field(answer, name);
      add_field(answer, std::to_string(address));
    }
  });
  return answer;
}

}  // namespace

std::string answer(std::string_view question) {
  if (question.empty()) {
    return {};
  }
  const std::scoped_lock lock(mutex);
  const auto asking = static_cast<Asking>(question.front());
  question.remove_prefix(1);
  if (asking != Asking::functions) {
    return remembered_stack(question, asking == Asking::stack);
  }
  Known& known = known_file(take_field(question));
  const auto [entry, is_new] = known.functions.try_emplace(std::string(question));
  if (is_new) {
    entry->second = find_functions(known.module, question);
  }
  return entry->second;
}

bool has_function(const std::string& path, const std::string& pattern) {
  const std::scoped_lock lock(mutex);
  bool found = false;
  known_file(path).module.for_each_function([&](const char* symbol, std::uint64_t /*address*/) {
    found = found || is_named_by(pattern, plain_name(symbol));
  });
  return found;
}

}  // namespace halfdone::symbols
