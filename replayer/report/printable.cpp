#include "replayer/report/printable.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <cwctype>

namespace halfdone {
namespace {

bool reorders_text(wchar_t letter) {
  return (letter >= 0x202a && letter <= 0x202e) || (letter >= 0x2066 && letter <= 0x2069);
}

std::string shell_word(const std::string& word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=:,./@%";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) {
    return word;
  }
  const bool escapes = printable(word) != word || word.find('\n') != std::string::npos;
  std::string quoted = escapes ? "$'" : "'";
  for (const char letter : word) {
    quoted += letter == '\''              ? (escapes ? "\\'" : "'\\''")
              : letter == '\\' && escapes ? "\\\\"
              : letter == '\n'            ? "\\n"
                                          : std::string(1, letter);
  }
  return quoted + "'";
}

}  // namespace

std::string printable(std::string_view text) {
  static auto* const utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const previous = uselocale(utf8);
  std::string shown;
  while (!text.empty()) {
    wchar_t letter = 0;
    std::mbstate_t state{};
    std::size_t size = std::mbrtowc(&letter, text.data(), text.size(), &state);
    if (size > 0 && size <= text.size() &&
        (letter == '\n' || (std::iswprint(letter) != 0 && !reorders_text(letter)))) {
      shown += text.substr(0, size);
    } else {
      size = 1;
      shown += text.front() == '\r'
                   ? "\\r"
                   : fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    }
    text.remove_prefix(size);
  }
  uselocale(previous);
  return shown;
}

std::string shell_words(const std::vector<std::string>& words) {
  std::vector<std::string> quoted;
  std::ranges::transform(words, std::back_inserter(quoted), shell_word);
  return fmt::format("{}", fmt::join(quoted, " "));
}

}  // namespace halfdone
