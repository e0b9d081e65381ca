// Reading weights of any encoding as floats.
#pragma once

#include "runtime/src/kernels/vectors-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

using IntTag = hn::RebindToSigned<Tag>;
using IntVector = hn::Vec<IntTag>;
inline constexpr IntTag kIntTag;
using Quantized = schema::QuantizedLayout;
static_assert(Quantized::kPanelColumns % kLanes == 0);

/// Four codes in each lane.
HWY_INLINE IntVector load_quads(const std::byte* from) {
  return hn::BitCast(kIntTag,
                     hn::LoadU(hn::Repartition<std::uint8_t, Tag>(), reinterpret_cast<const std::uint8_t*>(from)));
}

HWY_INLINE Vector code_of(IntVector quads, Index row_in_quad) {
  return hn::ConvertTo(kTag, hn::ShiftRight<24>(hn::ShiftLeftSame(quads, 24 - 8 * static_cast<int>(row_in_quad))));
}

/// Where weights of `Encoding::int8` begin in their matrix.
struct QuantizedPlace {
  const std::byte* data;
  Quantized layout;
  Index row;
  Index column;

  explicit QuantizedPlace(const Weights& weights)
      : QuantizedPlace(*static_cast<const QuantizedMatrix*>(weights.data), weights.skipped) {}
  QuantizedPlace(const QuantizedMatrix& matrix, Index skipped)
      : data(matrix.data),
        layout(matrix.layout),
        row((matrix.first + skipped) / layout.columns),
        column((matrix.first + skipped) % layout.columns) {}

  /// Whether `columns` of the weights are as many neighbouring columns of the panels.
  [[nodiscard]] bool follows_panels(const Weights& weights, Index columns) const {
    return layout.in_panels() && weights.row_stride == layout.columns && weights.column_stride == 1 &&
           column + columns <= layout.columns;
  }

  [[nodiscard]] const float* column_scales() const { return reinterpret_cast<const float*>(data); }

  /// A vector of a panel's row. `at_column` must be a multiple of the lanes.
  [[nodiscard]] HWY_INLINE Vector load_from_panel(Index at_row, Index at_column) const {
    const Index in_quad = at_row % Quantized::kQuadRows;
    const IntVector quads = load_quads(data + layout.code_offset(at_row - in_quad, at_column));
    return hn::Mul(code_of(quads, in_quad), load(column_scales() + at_column));
  }
};

inline void dequantize(QuantizedPlace place, float* output, Index count) {
  for (; count > 0; place.column = 0, ++place.row) {
    const Index end = std::min(place.column + count, place.layout.columns);
    count -= end - place.column;
    for (Index column = place.column; column < end;) {
      if (column + kLanes > end || (place.layout.in_panels() && column % kLanes != 0)) {
        *output++ = place.layout.element(place.data, place.row, column++);
        continue;
      }
      if (place.layout.in_panels()) {
        store(place.load_from_panel(place.row, column), output);
      } else {
        const auto* codes =
            reinterpret_cast<const std::int8_t*>(place.data + place.layout.code_offset(place.row, column));
        const auto* scale = reinterpret_cast<const float*>(place.data + place.layout.scale_offset(place.row, column));
        const IntVector wide = hn::PromoteTo(kIntTag, hn::LoadU(hn::Rebind<std::int8_t, Tag>(), codes));
        store(hn::Mul(hn::ConvertTo(kTag, wide), splat(*scale)), output);
      }
      column += kLanes;
      output += kLanes;
    }
  }
}

inline void widen(Weights input, float* output, Index count) {
  if (input.encoding == Encoding::int8) return dequantize(QuantizedPlace(input), output, count);
  with_elements(input, [&](const auto* elements) WEIGHTMAP_INLINE_LAMBDA {
    for_vectors(count, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
      store_first(load_first(elements + start, lanes), output + start, lanes);
    });
  });
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
