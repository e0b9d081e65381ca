// Turning rows into columns.
#pragma once

#include "runtime/src/kernels/vectors-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

template <typename PartTag>
HWY_INLINE void store_in_fours(hn::Vec<PartTag> value, PartTag tag, float* to, Index stride) {
  if constexpr (hn::MaxLanes(PartTag()) == 4) {
    hn::StoreU(value, tag, to);
  } else {
    const hn::Half<PartTag> half_tag;
    store_in_fours(hn::LowerHalf(half_tag, value), half_tag, to, stride);
    store_in_fours(hn::UpperHalf(half_tag, value), half_tag, to + hn::MaxLanes(half_tag) / 4 * stride, stride);
  }
}

/// Stores four vectors as four neighbouring columns of a matrix.
HWY_INLINE void store_transposed(const Vector (&rows)[4], float* to, Index stride) {
  const hn::Repartition<std::uint64_t, Tag> pairs;
  Vector columns[4];
  WEIGHTMAP_UNROLL
  for (int half = 0; half < 2; ++half) {
    const auto mix = [&](Vector a, Vector b) WEIGHTMAP_INLINE_LAMBDA {
      return hn::BitCast(pairs, half == 0 ? hn::InterleaveLower(kTag, a, b) : hn::InterleaveUpper(kTag, a, b));
    };
    const auto first = mix(rows[0], rows[1]);
    const auto second = mix(rows[2], rows[3]);
    columns[2 * half] = hn::BitCast(kTag, hn::InterleaveLower(pairs, first, second));
    columns[2 * half + 1] = hn::BitCast(kTag, hn::InterleaveUpper(pairs, first, second));
  }
  WEIGHTMAP_UNROLL
  for (int i = 0; i < 4; ++i) store_in_fours(columns[i], kTag, to + i * stride, 4 * stride);
}

/// A block passes through the stack, so that each cache line is read or written at once, whatever the strides.
inline void transpose(const float* input, Index input_stride, float* output, Index output_stride, Index rows,
                      Index columns) {
  constexpr Index kSide = kCacheLine / sizeof(float);
  float block[kSide * kSide] = {};
  for (Index top = 0; top < rows; top += kSide) {
    const Index height = std::min(kSide, rows - top);
    for (Index left = 0; left < columns; left += kSide) {
      const Index width = std::min(kSide, columns - left);
      const float* const from = input + top * input_stride + left;
      for (Index row = 0; row < height; row += 4) {
        for_vectors(width, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
          Vector four[4];
          WEIGHTMAP_UNROLL
          for (int i = 0; i < 4; ++i)
            four[i] = load_first(from + std::min(row + i, height - 1) * input_stride + start, lanes);
          store_transposed(four, block + start * kSide + row, kSide);
        });
      }
      for (Index column = 0; column < width; ++column) {
        for_vectors(height, [&](Index start, Index lanes) WEIGHTMAP_INLINE_LAMBDA {
          store_first(load(block + column * kSide + start), output + (left + column) * output_stride + top + start,
                      lanes);
        });
      }
    }
  }
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
