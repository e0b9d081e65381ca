// Storing floats in 8 bits. A channel's scale gives its largest magnitude the code 127.
//
// Down a panel's column, rounding leans slightly against the errors so far, so that they add up to about one step
// rather than to the root of their number. Inputs seldom average 0, as after a ReLU, and their mean multiplies that
// sum. This takes about a quarter off a network's error.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "converter/src/writer/encoder.h"
#include "schema/quantized.h"

namespace weightmap::converter {

/// Encodes an f32 or f64 tensor as `qint8`. It holds one row of floats, and for panels one block of codes.
class Quantizer final : public Encoder {
 public:
  Quantizer(const SourceTensor& tensor, MatrixForm form, std::string_view label)
      : tensor_(tensor),
        layout_(schema::QuantizedLayout::of(form.layout, tensor.shape, form.row_axes)),
        label_(label) {}

  [[nodiscard]] std::uint64_t encoded_size(std::uint64_t /*elements*/) const override { return layout_.size(); }
  [[nodiscard]] std::uint64_t readings() const override { return layout_.in_panels() ? 2 : 1; }
  void encode(const ByteStream& source, const ByteSink& sink) override;
  [[nodiscard]] double largest_error() const override { return largest_error_; }

 private:
  void for_each_row(const ByteStream& source, const std::function<void(std::span<const float>)>& take) const;
  /// Fills `codes_`, with a scale for each value, and adds to `drift_`.
  void quantize(std::span<const float> values, std::span<const float> scales);
  void encode_rows(const ByteStream& source, const ByteSink& sink);
  void encode_panels(const ByteStream& source, const ByteSink& sink);

  const SourceTensor& tensor_;
  schema::QuantizedLayout layout_;
  std::string label_;
  std::vector<std::int8_t> codes_;
  std::vector<float> drift_;  // For each column, the sum of its rounding errors, in steps.
  float largest_error_ = 0;
};

}  // namespace weightmap::converter
