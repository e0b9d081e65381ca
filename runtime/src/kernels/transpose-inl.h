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

/// Turns 2 or 3 rows, whose length is a multiple of the lanes, into columns without gaps.
inline void interleave(const float* input, Index stride, float* output, Index rows, Index length) {
  for (Index i = 0; i < length; i += kLanes) {
    const float* const from = input + i;
    if (rows == 2) {
      hn::StoreInterleaved2(load(from), load(from + stride), kTag, output + 2 * i);
    } else {
      hn::StoreInterleaved3(load(from), load(from + stride), load(from + 2 * stride), kTag, output + 3 * i);
    }
  }
}

/// The inverse of `interleave`.
inline void deinterleave(const float* input, float* output, Index stride, Index columns, Index length) {
  for (Index i = 0; i < length; i += kLanes) {
    Vector first;
    Vector second;
    if (columns == 2) {
      hn::LoadInterleaved2(kTag, input + 2 * i, first, second);
    } else {
      Vector third;
      hn::LoadInterleaved3(kTag, input + 3 * i, first, second, third);
      store(third, output + 2 * stride + i);
    }
    store(first, output + i);
    store(second, output + stride + i);
  }
}

/// A block passes through the stack, so that each cache line is read or written at once, whatever the strides.
inline void transpose_blocks(const float* input, Index input_stride, float* output, Index output_stride, Index rows,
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

inline void transpose(const float* input, Index input_stride, float* output, Index output_stride, Index rows,
                      Index columns) {
  // In the two short cases, a last whole vector covers what is left over, and some of the rest again.
  if ((rows == 2 || rows == 3) && output_stride == rows && columns >= kLanes) {
    const Index last = columns - kLanes;
    interleave(input, input_stride, output, rows, round_up(last, kLanes));
    interleave(input + last, input_stride, output + last * rows, rows, kLanes);
  } else if ((columns == 2 || columns == 3) && input_stride == columns && rows >= kLanes) {
    const Index last = rows - kLanes;
    deinterleave(input, output, output_stride, columns, round_up(last, kLanes));
    deinterleave(input + last * columns, output + last, output_stride, columns, kLanes);
  } else {
    transpose_blocks(input, input_stride, output, output_stride, rows, columns);
  }
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
