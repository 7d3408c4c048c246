#pragma once

#include <fcntl.h>
#include <poll.h>

#include <cerrno>
#include <cstdint>
#include <string>
#include <vector>

#include "recorder/probe/payload.hpp"
#include "recorder/probe/sys.hpp"

namespace halfdone::model {

using probe::Buffers;
using probe::Syscall;

// The answer to a call that the model knows nothing of.
inline constexpr long kLacking = -ENOSYS;

inline constexpr std::uint32_t kReadable = POLLIN | POLLRDNORM;
inline constexpr std::uint32_t kWritable = POLLOUT | POLLWRNORM;
inline constexpr std::uint32_t kUnasked = POLLERR | POLLHUP;
inline constexpr std::uint32_t kAnyChange = ~0U;

// Bytes on their way from one end to the other.
class Backlog {
 public:
  explicit Backlog(std::size_t limit) : capacity(limit) {}

  [[nodiscard]] std::size_t size() const { return bytes_.size() - taken_; }
  [[nodiscard]] std::size_t room() const { return capacity - std::min(capacity, size()); }
  [[nodiscard]] std::string_view front(std::size_t most) const {
    return std::string_view(bytes_).substr(taken_, most);
  }

  void put(std::string_view bytes) { bytes_ += bytes; }
  void put(Buffers buffers, std::size_t count) {
    probe::for_each_piece(buffers, count, [&](auto piece) { put(probe::text_of(piece)); });
  }
  long take(Buffers buffers, bool peeking);

  std::size_t capacity;

 private:
  std::string bytes_;
  std::size_t taken_ = 0;
};

class Poller;

// An open file description. No call blocks. By itself it is one that the model knows nothing of.
class File {
 public:
  enum class Sort : std::uint8_t { other, socket, pipe, counter, timer, poller };

  File() = default;
  virtual ~File();
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  template <typename Kind>
  Kind* as() {
    return sort_ == Kind::kSort && !foreign ? static_cast<Kind*>(this) : nullptr;
  }
  [[nodiscard]] Sort sort() const { return sort_; }

  [[nodiscard]] virtual std::uint32_t events() const { return 0; }
  virtual long read(Buffers /*buffers*/, int /*flags*/) { return -EINVAL; }
  virtual long write(Buffers /*buffers*/) { return -EINVAL; }
  // What it reads from and writes to, and who is at the other end. Null where there is none.
  virtual Backlog* incoming() { return nullptr; }
  virtual Backlog* outgoing() { return nullptr; }
  virtual File* other_end() { return nullptr; }
  // Whether the kernel might have more to tell of it than the model has.
  [[nodiscard]] virtual bool is_unsure() const { return foreign; }

  // Has its pollers look at it again, if they ask for any of these events.
  void wake(std::uint32_t change) const;

  int status_flags = O_RDWR;
  bool foreign = true;
  bool is_exposed = false;  // another process may act on it too

 protected:
  File(Sort sort, int flags) : status_flags(flags), foreign(false), sort_(sort) {}

 private:
  friend class Poller;

  Sort sort_ = Sort::other;
  std::vector<Poller*> pollers_;
};

}  // namespace halfdone::model
