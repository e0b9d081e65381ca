// Rounding floats to 16 bits, to the nearest value and on a tie to the even one.
#pragma once

#include <string_view>

#include "converter/src/source/source.h"

namespace weightmap::converter {

/// Infinities stay, NaN stays NaN, and a finite value that is too large becomes an infinity.
Float16 to_float16(float value);
BFloat16 to_bfloat16(float value);

/// Rounds an f32 or f64 tensor piece by piece.
class Rounder {
 public:
  /// `label` names the source in errors. The tensor must outlive the rounder.
  Rounder(const SourceTensor& tensor, DType target, std::string_view label);

  /// Takes whole elements. The result is valid until the next call. Throws if a finite value overflows.
  std::span<const std::byte> round(std::span<const std::byte> elements);

  [[nodiscard]] double largest_error() const { return largest_error_; }

 private:
  template <typename Wide, typename Narrow>
  void round_as(std::span<const std::byte> elements);

  const SourceTensor& tensor_;
  DType target_;
  std::string label_;
  std::vector<std::uint16_t> rounded_;
  double largest_error_ = 0;
};

}  // namespace weightmap::converter
