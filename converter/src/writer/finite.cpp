#include "converter/src/writer/finite.h"

#include <cstdint>
#include <cstring>

#include "runtime/src/kernels/encodings.h"

namespace weightmap::converter {
namespace {

// An infinity or a NaN has an exponent of all ones, so adding 1 to it carries into the sign's place. That takes no
// branch, so the loop vectorises.
template <typename Bits>
bool none_is_special(std::span<const std::byte> elements, Bits exponent) {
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
  const std::optional<kernels::Encoding> encoding = kernels::find_encoding(dtype);
  if (!encoding) return false;
  switch (*encoding) {
    case kernels::Encoding::f32:
      return none_is_special<std::uint32_t>(elements, 0x7F800000);
    case kernels::Encoding::f16:
      return none_is_special<std::uint16_t>(elements, 0x7C00);
    case kernels::Encoding::bf16:
      return none_is_special<std::uint16_t>(elements, 0x7F80);
    case kernels::Encoding::int8:
      return true;
  }
  return false;
}

}  // namespace weightmap::converter
