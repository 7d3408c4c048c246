#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace halfdone {

// Throws if a libc call returned a negative value.
template <typename T>
T checked(T result, const std::string& doing) {
  if (result < 0) {
    throw std::system_error(errno, std::generic_category(), doing);
  }
  return result;
}

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(long owned) : number_(static_cast<int>(owned)) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) {
      close(number_);
    }
  }

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

}  // namespace halfdone
