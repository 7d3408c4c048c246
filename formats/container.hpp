#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>

namespace halfdone {

inline constexpr std::uint32_t kFormatVersion = 2;

inline constexpr std::size_t kMaxEventData = std::size_t{320} << 20;

// The per-user secret that tells a user's own recordings from anyone else's.
using SealKey = std::array<unsigned char, 32>;

// A recording cannot be read. The message names the path and the cause.
class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace halfdone
