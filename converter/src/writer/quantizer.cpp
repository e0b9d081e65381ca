#include "converter/src/writer/quantizer.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "converter/src/source/element_streams.h"
#include "converter/src/writer/finite.h"
#include "runtime/src/base/message.h"

namespace weightmap::converter {
namespace {

using Quantized = schema::QuantizedLayout;

// Non-negative floats order as their bits do, and a loop that compares integers is one that compilers vectorise.
std::int32_t magnitude_bits(float value) { return std::bit_cast<std::int32_t>(std::abs(value)); }

// Never subnormal, since a run may take that for zero.
float scale_for(std::int32_t largest_bits) {
  return std::max(std::bit_cast<float>(largest_bits) / 127, std::numeric_limits<float>::min());
}

}  // namespace

void Quantizer::for_each_row(const ByteStream& source, const std::function<void(std::span<const float>)>& take) const {
  const std::size_t size = dtype_size(tensor_.dtype);
  std::vector<float> row(layout_.columns);
  std::size_t filled = 0;
  in_whole_elements(source, size)([&](std::span<const std::byte> elements) {
    while (!elements.empty()) {
      const std::size_t count = std::min(elements.size() / size, row.size() - filled);
      if (tensor_.dtype == DType::f32) std::memcpy(row.data() + filled, elements.data(), count * size);
      for (std::size_t i = 0; i < count && tensor_.dtype == DType::f64; ++i) {
        double value = 0;
        std::memcpy(&value, elements.data() + i * size, size);
        row[filled + i] = std::abs(value) <= std::numeric_limits<float>::max() ? static_cast<float>(value) : NAN;
      }
      elements = elements.subspan(count * size);
      if ((filled += count) < row.size()) continue;
      if (!all_finite(std::as_bytes(std::span(row)), DType::f32)) {
        fail(ErrorCode::invalid_argument, label_, ": tensor ", quote(tensor_.name),
             " holds a value that is not a finite float32, which int8 cannot store; choose bf16, or no dtype");
      }
      take(row);
      filled = 0;
    }
  });
}

void Quantizer::quantize(std::span<const float> values, std::span<const float> scales) {
  constexpr float kRounder = 0x1.8p23F;  // Adding it leaves the nearest whole number in the lowest bits.
  constexpr float kLean = 1.0F / 32;
  std::int8_t* const codes = codes_.data();
  float* const drift = drift_.data();
  std::int32_t largest = magnitude_bits(largest_error_);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const float steps = values[i] / scales[i];
    const auto bits = std::bit_cast<std::uint32_t>(steps + kLean * drift[i] + kRounder);
    const auto code = static_cast<std::int8_t>(std::clamp<int>(static_cast<std::int16_t>(bits), -127, 127));
    drift[i] += steps - static_cast<float>(code);
    codes[i] = code;
    largest = std::max(largest, magnitude_bits(values[i] - static_cast<float>(code) * scales[i]));
  }
  largest_error_ = std::bit_cast<float>(largest);
}

void Quantizer::encode_rows(const ByteStream& source, const ByteSink& sink) {
  codes_.assign(layout_.row_bytes(), 0);
  std::vector<float> scales;
  for_each_row(source, [&](std::span<const float> row) {
    std::int32_t largest = 0;
    for (const float value : row) largest = std::max(largest, magnitude_bits(value));
    scales.assign(row.size(), scale_for(largest));
    drift_.assign(row.size(), 0);
    quantize(row, scales);
    std::memcpy(codes_.data() + layout_.scale_offset(0, 0), scales.data(), sizeof(float));
    sink(std::as_bytes(std::span(codes_)));
  });
}

void Quantizer::encode_panels(const ByteStream& source, const ByteSink& sink) {
  const std::int64_t panels = layout_.panels();
  std::vector<std::int32_t> largest(panels * Quantized::kPanelColumns);
  for_each_row(source, [&](std::span<const float> row) {
    for (std::size_t i = 0; i < row.size(); ++i) largest[i] = std::max(largest[i], magnitude_bits(row[i]));
  });
  std::vector<float> scales(largest.size());
  std::transform(largest.begin(), largest.end(), scales.begin(), scale_for);
  sink(std::as_bytes(std::span(scales)));

  codes_.assign(scales.size(), 0);
  drift_.assign(scales.size(), 0);
  std::vector<float> sums(scales.size());
  std::vector<std::int8_t> block;
  std::int64_t position = 0;
  for_each_row(source, [&](std::span<const float> row) {
    const std::int64_t in_block = position % Quantized::kBlockRows;
    const std::int64_t panel_bytes = (layout_.quads_in(position / Quantized::kBlockRows) + 1) * Quantized::kLineBytes;
    if (in_block == 0) {
      block.assign(panels * panel_bytes, 0);
      std::ranges::fill(sums, 0.0F);
    }
    quantize(row, scales);
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += codes_[i];
    std::int8_t* line =
        block.data() + in_block / Quantized::kQuadRows * Quantized::kLineBytes + in_block % Quantized::kQuadRows;
    const std::int8_t* code = codes_.data();
    for (std::int64_t panel = 0; panel < panels; ++panel, line += panel_bytes) {
      for (std::int64_t i = 0; i < Quantized::kPanelColumns; ++i) line[i * Quantized::kQuadRows] = *code++;
    }
    if (++position % Quantized::kBlockRows != 0 && position != layout_.rows) return;
    for (std::int64_t panel = 0; panel < panels; ++panel) {
      std::memcpy(block.data() + (panel + 1) * panel_bytes - Quantized::kLineBytes,
                  sums.data() + panel * Quantized::kPanelColumns, Quantized::kLineBytes);
    }
    sink(std::as_bytes(std::span(block)));
  });
}

void Quantizer::encode(const ByteStream& source, const ByteSink& sink) {
  layout_.in_panels() ? encode_panels(source, sink) : encode_rows(source, sink);
}

}  // namespace weightmap::converter
