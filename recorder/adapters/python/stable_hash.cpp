#include "recorder/adapters/python/stable_hash.hpp"

#include <array>
#include <unordered_map>

#include "recorder/adapters/python/api.hpp"
#include "recorder/probe/busy.hpp"
#include "recorder/probe/hash.hpp"

namespace halfdone::python {
namespace {

using probe::mix;

constexpr int kObjectDomain = 2;

struct Hashes {
  std::unordered_map<std::uintptr_t, std::intptr_t> by_block;
  std::unordered_map<std::uint64_t, std::uint64_t> given_by_name;
};

// Counts the hashed blocks that fall in each bucket, so that most frees need no look-up.
std::array<std::uint8_t, std::size_t{1} << 15> buckets{};
constexpr std::uint8_t kSaturated = 255;

// asyncio hashes its loop several times in each step.
std::uintptr_t last_block = 0;
std::intptr_t last_hash = 0;

void (*release_for_real)(void*, void*) = nullptr;

std::uint8_t& bucket_of(std::uintptr_t block) { return buckets[(block >> 4) % buckets.size()]; }

std::uintptr_t block_of(const Object* object) {
  constexpr unsigned long kCollected = 1UL << 14;
  constexpr unsigned long kManagedDictOrWeakref = (1UL << 3) | (1UL << 4);
  constexpr std::uintptr_t kHeader = 16;
  const unsigned long flags = object->type->flags;
  return reinterpret_cast<std::uintptr_t>(object) - ((flags & kCollected) != 0 ? kHeader : 0) -
         ((flags & kManagedDictOrWeakref) != 0 ? kHeader : 0);
}

[[gnu::noinline]] void forget_and_release(void* context, void* memory) {
  const auto block = reinterpret_cast<std::uintptr_t>(memory);
  last_block = block == last_block ? 0 : last_block;
  if (probe::immortal<Hashes>().by_block.erase(block) > 0 && bucket_of(block) != kSaturated) {
    --bucket_of(block);
  }
  release_for_real(context, memory);
}

void release(void* context, void* memory) {
  if (bucket_of(reinterpret_cast<std::uintptr_t>(memory)) != 0) [[unlikely]] {
    forget_and_release(context, memory);
  } else {
    release_for_real(context, memory);
  }
}

// Not sooner, since Python chooses its allocator as it starts.
void watch_frees() {
  Allocator allocator{};
  PyMem_GetAllocator(kObjectDomain, &allocator);
  release_for_real = std::exchange(allocator.release, release);
  PyMem_SetAllocator(kObjectDomain, &allocator);
}

std::intptr_t hash_identity(Object* object) {
  if (block_of(object) == last_block) {
    return last_hash;
  }
  if (release_for_real == nullptr) {
    watch_frees();
  }
  auto& hashes = probe::immortal<Hashes>();
  const auto [entry, is_new] = hashes.by_block.try_emplace(block_of(object));
  if (is_new) {
    const bool is_class = PyType_IsSubtype(object->type, PyType_Type) != 0;
    const std::uint64_t name =
        is_class ? mix(1, static_cast<Type*>(object)->name) : mix(0, object->type->name);
    // Never negative, so never the -1 that means an error, and small enough to be its own hash.
    entry->second = static_cast<std::intptr_t>(mix(name, hashes.given_by_name[name]++) >> 4);
    std::uint8_t& bucket = bucket_of(entry->first);
    bucket += bucket != kSaturated ? 1 : 0;
  }
  last_block = entry->first;
  last_hash = entry->second;
  return last_hash;
}

std::intptr_t hash_method(Object* object) {
  const auto* method = static_cast<BoundMethod*>(object);
  const std::intptr_t function = PyObject_Hash(method->function);
  return function == -1 ? -1 : (function ^ hash_identity(method->self)) & INTPTR_MAX;
}

}  // namespace

void stabilise_hashes() {
  PyBaseObject_Type->hash = hash_identity;
  PyMethod_Type->hash = hash_method;
}

}  // namespace halfdone::python
