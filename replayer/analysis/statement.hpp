#pragma once

#include <string>
#include <vector>

#include "formats/model.hpp"

namespace halfdone {

// A file of Rust or C++ on this machine, read only as far as brackets and names. It has no lines
// if it is missing.
class SourceText {
 public:
  explicit SourceText(const std::string& path);

  [[nodiscard]] bool has(std::uint32_t line) const { return line >= 1 && line <= lines_.size(); }
  // The statement that holds a line, with its blocks.
  [[nodiscard]] std::string statement_at(std::uint32_t line) const;
  // Whether `later` is part of the statement at `line`, or uses what that gave.
  [[nodiscard]] bool follows_from(std::uint32_t later, std::uint32_t line) const;

 private:
  [[nodiscard]] std::pair<std::uint32_t, std::uint32_t> extent_of(std::uint32_t line) const;

  std::vector<std::string> lines_;  // with no comments, strings or indentation
};

}  // namespace halfdone
