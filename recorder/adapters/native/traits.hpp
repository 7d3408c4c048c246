#pragma once

#include <cstdint>

namespace halfdone::native {

enum class Harness : std::uint8_t { none, libtest, googleTest };

// What the constant text of the running executable gives away, even if it is stripped.
struct Traits {
  bool has_adapter = false;
  bool has_runtime = false;  // one that is known by name
  bool polls = false;
  Harness harness{};
};

Traits inspect_program();

}  // namespace halfdone::native
