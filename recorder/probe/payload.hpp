#pragma once

#include <sys/uio.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace halfdone::probe {

// The program's buffers for one transfer.
using Buffers = std::span<const iovec>;

// Visits the pieces that make up the first `count` bytes.
template <typename Visit>
void for_each_piece(Buffers buffers, std::size_t count, Visit visit) {
  for (const iovec& buffer : buffers) {
    if (count == 0) {
      return;
    }
    const std::size_t size = std::min(count, buffer.iov_len);
    visit(std::span(static_cast<char*>(buffer.iov_base), size));
    count -= size;
  }
}

inline std::size_t total_size(Buffers buffers) {
  std::size_t size = 0;
  for (const iovec& buffer : buffers) {
    size += buffer.iov_len;
  }
  return size;
}

// How much of the buffers a call with this result used. A truncated datagram reports more.
inline std::size_t used_size(Buffers buffers, long result) {
  return result <= 0 ? 0 : std::min(static_cast<std::size_t>(result), total_size(buffers));
}

inline void scatter(Buffers buffers, std::string_view bytes) {
  for_each_piece(buffers, bytes.size(), [&](std::span<char> piece) {
    std::memcpy(piece.data(), bytes.data(), piece.size());
    bytes.remove_prefix(piece.size());
  });
}

inline std::string gather(Buffers buffers, std::size_t count) {
  std::string bytes;
  for_each_piece(buffers, count,
                 [&](std::span<char> piece) { bytes.append(piece.data(), piece.size()); });
  return bytes;
}

inline std::vector<iovec> slice(Buffers buffers, std::size_t skip, std::size_t count) {
  std::vector<iovec> part;
  for_each_piece(buffers, skip + count, [&](std::span<char> piece) {
    const std::size_t skipped = std::min(skip, piece.size());
    skip -= skipped;
    if (skipped < piece.size()) {
      part.push_back({piece.data() + skipped, piece.size() - skipped});
    }
  });
  return part;
}

template <typename T>
std::span<char> bytes_of(T& value) {
  return {reinterpret_cast<char*>(&value), sizeof value};
}

inline std::string_view text_of(std::span<const char> bytes) {
  return {bytes.data(), bytes.size()};
}

}  // namespace halfdone::probe
