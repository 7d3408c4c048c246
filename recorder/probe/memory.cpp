// The probe's own heap. It runs inside calls that malloc makes, and must not disturb the addresses
// that the program gets. The operators are not exported, so the program keeps its own.
#include <sys/mman.h>

#include <array>
#include <bit>
#include <cstddef>
#include <new>

#include "recorder/probe/busy.hpp"
#include "recorder/probe/sys.hpp"

namespace halfdone::probe {
namespace {

struct alignas(16) Block {
  std::size_t size;
  Block* next_free;
};

constexpr std::size_t kLargest = std::size_t{1} << 16;
constexpr std::size_t kArenaSize = std::size_t{1} << 20;

std::array<Block*, std::bit_width(kLargest)> free_blocks{};
char* arena = nullptr;
std::size_t arena_left = 0;

char* map(std::size_t size) {
  const long address =
      sys(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (failed(address)) {
    __builtin_trap();
  }
  return reinterpret_cast<char*>(address);
}

void* allocate(std::size_t wanted) {
  const BusyScope busy;
  const std::size_t size = std::bit_ceil(wanted + sizeof(Block));
  if (size > kLargest) {
    return new (map(size)) Block{size, nullptr} + 1;
  }
  Block*& reusable = free_blocks[std::countr_zero(size)];
  if (Block* block = reusable) {
    reusable = block->next_free;
    return block + 1;
  }
  if (arena_left < size) {
    arena = map(kArenaSize);
    arena_left = kArenaSize;
  }
  auto* block = new (arena) Block{size, nullptr};
  arena += size;
  arena_left -= size;
  return block + 1;
}

void release(void* memory) {
  if (memory == nullptr) {
    return;
  }
  const BusyScope busy;
  Block* block = static_cast<Block*>(memory) - 1;
  if (block->size > kLargest) {
    sys(SYS_munmap, block, block->size);
    return;
  }
  Block*& reusable = free_blocks[std::countr_zero(block->size)];
  block->next_free = reusable;
  reusable = block;
}

}  // namespace
}  // namespace halfdone::probe

void* operator new(std::size_t size) { return halfdone::probe::allocate(size); }
void operator delete(void* memory) noexcept { halfdone::probe::release(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept {
  halfdone::probe::release(memory);
}
