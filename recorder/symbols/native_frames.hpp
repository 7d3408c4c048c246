#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

// What the names of compiled functions tell. The probe includes this, so it links nothing.
namespace halfdone::symbols {

constexpr bool holds_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return text.find(part) != text.npos; });
}

constexpr bool ends_with_any(std::string_view text, std::initializer_list<std::string_view> ends) {
  return std::ranges::any_of(ends, [&](auto end) { return text.ends_with(end); });
}

// A macro has no frame of its own, so one is made for it.
inline constexpr std::string_view kSelectMacro = "select!";

// Whether it polls several futures and drops the losers.
constexpr bool is_race(std::string_view function) {
  return function == kSelectMacro ||
         ends_with_any(function, {"Timeout::poll", "TimeoutFuture::poll", "::Select::poll",
                                  "::Or::poll", "::Race::poll", "::Abortable::poll"});
}

// These read the clock to make a deadline.
constexpr bool sets_timeout(std::string_view function) { return function.ends_with("::timeout"); }
constexpr bool sets_sleep(std::string_view function) {
  return ends_with_any(function, {"::sleep::sleep", "Timer::after", "timer::expires_after",
                                  "::basic_waitable_timer::basic_waitable_timer"});
}

constexpr bool waits_for_timer(std::string_view function) {
  return holds_any(function, {"::time::", "async_io::Timer", "waitable_timer", "kj::Timer"});
}

// What a contract may call it: with "::" or ".", and from any of its parts on.
inline std::vector<std::string> spellings_of(std::string_view function) {
  std::vector<std::string> names;
  for (std::size_t cut = 0; cut != std::string_view::npos;) {
    std::string dotted = names.emplace_back(function);
    for (std::size_t at = 0; (at = dotted.find("::", at)) != std::string::npos;) {
      dotted.erase(at, 1)[at] = '.';
    }
    names.push_back(dotted);
    cut = function.find("::");
    function.remove_prefix(cut != std::string_view::npos ? cut + 2 : 0);
  }
  return names;
}

}  // namespace halfdone::symbols
