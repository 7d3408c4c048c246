#pragma once

#include <sys/syscall.h>

#include <array>
#include <cstddef>
#include <type_traits>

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

  // Returns the result or a negative errno, and leaves errno alone. The probe's own code is exempt
  // from the trap.
  long run() const {  // NOLINT(modernize-use-nodiscard)
    register long fourth asm("r10") = args[3];
    register long fifth asm("r8") = args[4];
    register long sixth asm("r9") = args[5];
    long result = number;
    asm volatile("syscall"
                 : "+a"(result)
                 : "D"(args[0]), "S"(args[1]), "d"(args[2]), "r"(fourth), "r"(fifth), "r"(sixth)
                 : "rcx", "r11", "memory");
    return result;
  }
};

template <typename... Args>
long sys(long number, Args... args) {
  return Syscall::of(number, args...).run();
}

constexpr bool failed(long result) { return result < 0 && result > -4096; }

}  // namespace halfdone::probe
