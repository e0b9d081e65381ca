// Rounding floats to 16 bits, to the nearest value and on a tie to the even one.
#pragma once

#include <string_view>

#include "converter/src/writer/encoder.h"

namespace weightmap::converter {

/// Infinities stay, NaN stays NaN, and a finite value that is too large becomes an infinity.
Float16 to_float16(float value);
BFloat16 to_bfloat16(float value);

/// Encodes an f32 or f64 tensor as `Float16` or `BFloat16`.
template <typename Narrow>
class Rounder final : public Encoder {
 public:
  Rounder(const SourceTensor& tensor, std::string_view label) : tensor_(tensor), label_(label) {}

  [[nodiscard]] std::uint64_t encoded_size(std::uint64_t elements) const override { return elements * sizeof(Narrow); }
  void encode(const ByteStream& source, const ByteSink& sink) override;
  [[nodiscard]] double largest_error() const override { return largest_error_; }

 private:
  template <typename Wide>
  void round(std::span<const std::byte> elements);

  const SourceTensor& tensor_;
  std::string label_;
  std::vector<std::uint16_t> rounded_;
  double largest_error_ = 0;
};

}  // namespace weightmap::converter
