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

inline constexpr long kFchmodat2 = 452;  // newer than some headers

// Calls that reach a peer or change a file in ways that Landlock cannot judge. A sandboxed run may
// make them only with this mark in the sixth argument, which none of them has: so the probe can,
// once it has checked them, and a program that the probe is not in cannot.
inline constexpr long kGuardedCalls[] = {
    SYS_socket,    SYS_connect,   SYS_chmod,       SYS_fchmod,       SYS_fchmodat,
    kFchmodat2,    SYS_chown,     SYS_fchown,      SYS_lchown,       SYS_fchownat,
    SYS_utime,     SYS_utimes,    SYS_futimesat,   SYS_utimensat,    SYS_setxattr,
    SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr};
inline constexpr int kProbeMark = 0x68616c66;

inline constexpr auto kIsGuarded = [] {
  std::array<bool, 512> table{};
  for (const long number : kGuardedCalls) {
    table[number] = true;
  }
  return table;
}();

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
    const long last =
        kIsGuarded[static_cast<std::size_t>(number) % kIsGuarded.size()] ? kProbeMark : args[5];
    register long fourth asm("r10") = args[3];
    register long fifth asm("r8") = args[4];
    register long sixth asm("r9") = last;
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
