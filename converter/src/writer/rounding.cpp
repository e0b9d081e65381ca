#include "converter/src/writer/rounding.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "converter/src/source/element_streams.h"
#include "runtime/src/base/half.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

constexpr std::uint32_t kMagnitudeMask = 0x7FFFFFFF;
constexpr std::uint32_t kInfinity = 0x7F800000;

std::uint32_t shift_to_nearest_even(std::uint32_t bits, int shift) {
  return (bits + ((1U << (shift - 1)) - 1) + (bits >> shift & 1)) >> shift;
}

float to_single(float value) { return value; }

// Rounds to odd: the last bit records whether anything was lost, so that rounding again gives what one rounding would.
float to_single(double value) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  if (!std::isfinite(value)) return static_cast<float>(value);
  const auto single = static_cast<float>(std::clamp(value, -kLargest, kLargest));
  if (single == value) return single;
  const std::uint32_t toward_zero = std::bit_cast<std::uint32_t>(single) - (std::abs(single) > std::abs(value) ? 1 : 0);
  return std::bit_cast<float>(toward_zero | 1);
}

}  // namespace

Float16 to_float16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = bits & kMagnitudeMask;
  std::uint32_t narrow = std::min(shift_to_nearest_even(magnitude - ((127U - 15U) << 23), 13), 0x7C00U);
  if (std::abs(value) < 0x1p-14F) {
    // The last bit of a float near 0.5 is worth 2^-24, as is that of a subnormal half, so the addition rounds.
    narrow = std::bit_cast<std::uint32_t>(std::abs(value) + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
  }
  if (magnitude > kInfinity) narrow = 0x7E00;
  return static_cast<Float16>(narrow | (bits >> 16 & 0x8000));
}

BFloat16 to_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const bool is_nan = (bits & kMagnitudeMask) > kInfinity;
  return static_cast<BFloat16>(is_nan ? bits >> 16 | 0x40 : shift_to_nearest_even(bits, 16));
}

template <typename Narrow>
template <typename Wide>
void Rounder<Narrow>::round(std::span<const std::byte> elements) {
  using Bits = std::conditional_t<sizeof(Wide) == 4, std::int32_t, std::int64_t>;
  const auto element = [data = elements.data()](std::size_t i) {
    Wide value{};
    std::memcpy(&value, data + i * sizeof(Wide), sizeof(Wide));
    return value;
  };
  const auto narrow = [](Wide value) {
    if constexpr (std::is_same_v<Narrow, Float16>) {
      return to_float16(to_single(value));
    } else {
      return to_bfloat16(to_single(value));
    }
  };
  const std::size_t count = elements.size() / sizeof(Wide);
  rounded_.resize(count);
  std::uint16_t* rounded = rounded_.data();
  // Non-negative floats order as their bits do, and a loop that compares integers is one that compilers vectorise.
  constexpr auto kInfiniteError = std::bit_cast<Bits>(std::numeric_limits<Wide>::infinity());
  Bits largest = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Narrow result = narrow(element(i));
    rounded[i] = static_cast<std::uint16_t>(result);
    const auto error = std::bit_cast<Bits>(std::abs(element(i) - to_float(result)));
    largest = std::max(largest, error > kInfiniteError ? Bits{0} : error);  // NaN, from a value that is not finite.
  }
  for (std::size_t i = 0; largest == kInfiniteError && i < count; ++i) {
    if (std::isfinite(element(i)) && std::isinf(to_float(narrow(element(i))))) {
      fail(ErrorCode::invalid_argument, label_, ": tensor ", quote(tensor_.name), " holds ",
           static_cast<double>(element(i)), ", which overflows ", dtype_of<Narrow>(),
           dtype_of<Narrow>() == DType::f16 ? " (at most 65504); bf16 has a wider range" : "");
    }
  }
  largest_error_ = std::max<double>(largest_error_, std::bit_cast<Wide>(largest));
}

template <typename Narrow>
void Rounder<Narrow>::encode(const ByteStream& source, const ByteSink& sink) {
  in_whole_elements(source, dtype_size(tensor_.dtype))([&](std::span<const std::byte> elements) {
    tensor_.dtype == DType::f32 ? round<float>(elements) : round<double>(elements);
    sink(std::as_bytes(std::span(rounded_)));
  });
}

template class Rounder<Float16>;
template class Rounder<BFloat16>;

}  // namespace weightmap::converter
