// Values as text, for messages and for the ledger, which tells items apart by it.
#pragma once

#include <sstream>
#include <string>
#include <string_view>
#include <type_traits>

namespace halfdone::detail {

template <typename T>
std::string describe(const T& value) {
  if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    return '"' + std::string(std::string_view(value)) + '"';
  } else if constexpr (requires { value.cStr(); }) {
    return describe(value.cStr());
  } else if constexpr (std::is_enum_v<T>) {
    return std::to_string(static_cast<std::underlying_type_t<T>>(value));
  } else if constexpr (requires(std::ostream& out) { out << value; }) {
    std::ostringstream out;
    out << std::boolalpha << value;
    return out.str();
  } else if constexpr (requires { value.has_value() ? void(*value) : void(); }) {
    return value.has_value() ? describe(*value) : "nothing";
  } else if constexpr (requires { value.begin() != value.end(); }) {
    std::string items;
    for (const auto& item : value) {
      items += items.empty() ? "" : ", ";
      items += describe(item);
    }
    return '{' + items + '}';
  } else {
    return "a value with no operator<<";
  }
}

}  // namespace halfdone::detail
