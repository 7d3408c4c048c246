#include "replayer/analysis/statement.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <regex>
#include <set>

namespace halfdone {
namespace {

constexpr std::uint32_t kLongestStatement = 80;
constexpr std::size_t kLongestLine = 400;

using Names = std::set<std::string>;

Names matches_of(const std::regex& pattern, const std::string& text) {
  Names found;
  std::for_each(std::sregex_iterator(text.begin(), text.end(), pattern), {},
                [&](const std::smatch& match) { found.insert(match[1]); });
  return found;
}

Names names_in(const std::string& text) {
  static const std::regex name(
      R"(\b(?!(?:let|mut|auto|const|if|else|while|match|_)\b)([a-z_]\w*)\b(?![(!:]))");
  return matches_of(name, text);
}

// What it binds before it waits, and what it stores afterwards. What the awaited work itself
// changes is not its result.
Names given_by(const std::string& statement) {
  static const std::regex head(R"(^([^={]*)=[^=>])");
  static const std::regex stored(R"((\w+)\s*(?:[-+|]?=[^=>]|\.(?:push|insert|extend|emplace)))");
  Names given;
  for (const std::string& bound : matches_of(head, statement)) {
    given = names_in(bound);
  }
  const std::size_t waited = std::min(statement.rfind("await"), statement.find("=>"));
  given.merge(matches_of(stored, statement.substr(std::min(waited, statement.size()))));
  return given;
}

}  // namespace

SourceText::SourceText(const std::string& path) {
  std::error_code missing;
  std::ifstream file;
  if (std::filesystem::is_regular_file(path, missing)) {
    file.open(path);
  }
  for (std::string line; std::getline(file, line);) {
    std::string& code = lines_.emplace_back();
    bool in_string = false;
    for (std::size_t at = 0; at < std::min(line.size(), kLongestLine); ++at) {
      if (!in_string && line.compare(at, 2, "//") == 0) {
        break;
      }
      in_string = in_string != (line[at] == '"');
      at += in_string && line[at] == '\\' ? 1 : 0;
      code.append(in_string ? 0 : 1, line[at]);
    }
    code.erase(code.find_last_not_of(" \t\r") + 1).erase(0, code.find_first_not_of(" \t"));
  }
}

std::pair<std::uint32_t, std::uint32_t> SourceText::extent_of(std::uint32_t line) const {
  const auto ends_with_any = [&](std::uint32_t number, std::string_view marks) {
    const std::string& code = lines_[number - 1];
    return code.empty() || marks.find(code.back()) != std::string_view::npos;
  };
  std::uint32_t first = line;
  // A line may begin by closing a block that is awaited.
  const auto balance = [&](std::uint32_t number) {
    const auto count = [&](std::string_view brackets) {
      return std::ranges::count_if(lines_[number - 1], [&](char one) {
        return brackets.find(one) != std::string_view::npos;
      });
    };
    return count("({[") - count(")}]");
  };
  std::ptrdiff_t open = balance(first);
  while (first > 1 && line - first < kLongestStatement &&
         (open < 0 || lines_[first - 1].starts_with('.') || !ends_with_any(first - 1, ";{}"))) {
    open += balance(--first);
  }
  std::uint32_t last = line;
  while (last < lines_.size() && last - line < kLongestStatement &&
         (open > 0 || !ends_with_any(last, ";},")) &&
         !(open == 0 && lines_[last].starts_with('}'))) {
    open += balance(++last);
  }
  return {first, last};
}

std::string SourceText::statement_at(std::uint32_t line) const {
  std::string text;
  if (has(line)) {
    for (auto [number, last] = extent_of(line); number <= last; ++number) {
      (text += lines_[number - 1]) += ' ';
    }
  }
  return text;
}

bool SourceText::follows_from(std::uint32_t later, std::uint32_t line) const {
  const auto [first, last] = extent_of(line);
  if (later < first || !has(later) || later - first > 2 * kLongestStatement) {
    return false;
  }
  Names given = given_by(statement_at(line));
  const auto uses_given = [&](const std::string& text) {
    return std::ranges::any_of(names_in(text),
                               [&](const std::string& name) { return given.contains(name); });
  };
  for (std::uint32_t number = last + 1; number < later; ++number) {
    // `later` may also be in a branch on what was given.
    if (uses_given(lines_[number - 1])) {
      if (extent_of(number).second >= later) {
        return true;
      }
      given.merge(given_by(statement_at(number)));
    }
  }
  return later <= last || uses_given(statement_at(later));
}

}  // namespace halfdone
