#include "runtime/src/base/hash.h"

#include <new>

#include "runtime/src/base/hash_functions.h"

namespace weightmap {
namespace {

static_assert(sizeof(XXH3_state_t) <= Hasher::kStateSize && alignof(XXH3_state_t) <= 64);

HashFunctions fastest_for([[maybe_unused]] std::size_t size) {
#if defined(__x86_64__)
  // XXH3 uses no vectors on short inputs.
  if (size > XXH3_MIDSIZE_MAX && __builtin_cpu_supports("avx2")) return kHashAvx2;
#endif
  return {hash_whole, hash_update};
}

}  // namespace

std::uint64_t hash_bytes(std::span<const std::byte> bytes) noexcept {
  return fastest_for(bytes.size()).whole(bytes.data(), bytes.size());
}

Hasher::Hasher() noexcept { XXH3_64bits_reset(new (state_.data()) XXH3_state_t{}); }

void Hasher::update(std::span<const std::byte> bytes) noexcept {
  if (!bytes.empty()) fastest_for(bytes.size()).update(state_.data(), bytes.data(), bytes.size());
}

std::uint64_t Hasher::digest() const noexcept {
  return XXH3_64bits_digest(reinterpret_cast<const XXH3_state_t*>(state_.data()));
}

}  // namespace weightmap
