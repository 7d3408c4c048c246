#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "formats/model.hpp"

// How text crosses shared memory: as fields that each end with a NUL.
namespace halfdone::probe {

inline std::string take_field(std::string_view& fields) {
  std::string field(fields.substr(0, fields.find('\0')));
  fields.remove_prefix(std::min(field.size() + 1, fields.size()));
  return field;
}

inline void add_field(std::string& fields, std::string_view field) {
  fields.append(field.substr(0, field.find('\0'))).push_back('\0');
}

inline std::string pack_contract(const Contract& contract) {
  std::string text(1, static_cast<char>(contract.role));
  for (const std::string* field :
       {&contract.name, &contract.partner, &contract.job, &contract.reason, &contract.source}) {
    add_field(text, *field);
  }
  return text;
}

// `fields` must not be empty.
inline Contract take_contract(std::string_view& fields) {
  const auto role = static_cast<Role>(fields.front());
  fields.remove_prefix(1);
  return {role,
          take_field(fields),
          take_field(fields),
          take_field(fields),
          take_field(fields),
          take_field(fields)};
}

}  // namespace halfdone::probe
