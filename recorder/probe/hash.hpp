#pragma once

#include <cstdint>
#include <string_view>

// Identifiers and log keys are made of these, and recordings store them: they must never change.
namespace halfdone::probe {

constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  std::uint64_t bits = (seed * 0x9e3779b97f4a7c15) + value + 1;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

constexpr std::uint64_t mix(std::uint64_t seed, std::string_view text) {
  std::uint64_t bits = seed;
  for (const char byte : text) {
    bits = (bits ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return mix(bits, text.size());
}

}  // namespace halfdone::probe
