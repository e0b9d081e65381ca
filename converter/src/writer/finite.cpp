#include "converter/src/writer/finite.h"

#include <cstdint>
#include <cstring>

namespace weightmap::converter {
namespace {

// Adding 1 to an exponent that is all ones carries into the sign's place. No branch, so that it vectorises.
template <typename Bits>
bool exponents_have_room(std::span<const std::byte> elements, Bits exponent) {
  const auto one = static_cast<Bits>(exponent & -exponent);
  Bits carries = 0;
  for (std::size_t at = 0; at + sizeof(Bits) <= elements.size(); at += sizeof(Bits)) {
    Bits bits = 0;
    std::memcpy(&bits, elements.data() + at, sizeof(Bits));
    carries |= static_cast<Bits>((bits & exponent) + one);
  }
  return carries >> (8 * sizeof(Bits) - 1) == 0;
}

}  // namespace

bool all_finite(std::span<const std::byte> elements, DType dtype) {
  if (dtype == DType::f32) return exponents_have_room<std::uint32_t>(elements, 0x7F800000);
  if (dtype == DType::f16) return exponents_have_room<std::uint16_t>(elements, 0x7C00);
  return dtype == DType::bf16 && exponents_have_room<std::uint16_t>(elements, 0x7F80);
}

}  // namespace weightmap::converter
