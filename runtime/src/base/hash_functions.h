// xxHash as compiled for the including file's instruction set. Every function has internal linkage, so that the
// linker cannot hand an AVX2 copy to code that must run anywhere.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstddef>
#include <cstdint>

namespace weightmap {

struct HashFunctions {
  std::uint64_t (*whole)(const void* bytes, std::size_t size);
  void (*update)(void* state, const void* bytes, std::size_t size);
};

static std::uint64_t hash_whole(const void* bytes, std::size_t size) { return XXH3_64bits(bytes, size); }

static void hash_update(void* state, const void* bytes, std::size_t size) {
  XXH3_64bits_update(static_cast<XXH3_state_t*>(state), bytes, size);
}

#if defined(__x86_64__)
extern const HashFunctions kHashAvx2;
#endif

}  // namespace weightmap
