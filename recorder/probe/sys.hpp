#pragma once

#include <sys/syscall.h>

#include <array>
#include <cstddef>
#include <type_traits>

// The one place from which the kernel takes a system call without trapping it.
extern "C" long halfdone_syscall(long a0, long a1, long a2, long a3, long a4, long a5, long number);

namespace halfdone::probe {

template <typename T>
long to_register(T value) {
  if constexpr (std::is_null_pointer_v<T>) {
    return 0;
  } else if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

struct Syscall {
  long number = 0;
  std::array<long, 6> args{};

  template <typename... Args>
  static Syscall of(long number, Args... args) {
    return {number, {to_register(args)...}};
  }

  template <typename T>
  [[nodiscard]] T* pointer(std::size_t index) const {
    return reinterpret_cast<T*>(args[index]);
  }
  [[nodiscard]] int integer(std::size_t index) const { return static_cast<int>(args[index]); }
  [[nodiscard]] std::size_t size(std::size_t index) const {
    return static_cast<std::size_t>(args[index]);
  }

  // Returns the result or a negative errno, and leaves errno alone.
  long run() const {  // NOLINT(modernize-use-nodiscard)
    return halfdone_syscall(args[0], args[1], args[2], args[3], args[4], args[5], number);
  }
};

template <typename... Args>
long sys(long number, Args... args) {
  return Syscall::of(number, args...).run();
}

constexpr bool failed(long result) { return result < 0 && result > -4096; }

}  // namespace halfdone::probe
