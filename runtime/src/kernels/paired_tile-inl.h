// Integer tiles with half the multiplications, by Winograd's identity for inner products:
//
//     a0 * w0 + a1 * w1 = (a0 + w1) * (a1 + w0) - a0 * a1 - w0 * w1
//
// The last two terms depend on one side alone, so each is summed once for a row or a column. In integers all of it is
// exact. It pays on AVX2 without VNNI, where more units can add than multiply.
#pragma once

#include "runtime/src/kernels/integer_tile-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

inline constexpr int kPairedTileRows = 4;
inline constexpr Index kFewestPairedRows = 16;  // Fewer do not pay for widening the panel first.
inline constexpr Index kMostPairedRows = 128;

template <typename Dot>
inline constexpr bool kHasPairedTiles = (HWY_TARGET == HWY_AVX2) && std::is_same_v<Dot, PlainDot>;

template <typename Dot>
class PairedTiles;

#if HWY_TARGET == HWY_AVX2
template <>
class PairedTiles<PlainDot> {
 public:
  /// Keeps a reference to `tiles`, in which only the panel may change.
  PairedTiles(const IntegerTiles& tiles, Index rows)
      : tiles_(tiles), rows_(rows), pace_(divide_up(Quantized::kLineBytes + 1, rows / kRows)) {
    constexpr Index kQuadsPerVector = kLanes / 2;
    for (Index row = 0; row < rows; ++row) {
      const std::int16_t* codes = codes_of(row);
      IntVector twice = hn::Zero(kIntTag);
      Index left = tiles.quads;
      // A quad is its two even codes, and then its two odd ones.
      for (; left >= kQuadsPerVector; left -= kQuadsPerVector, codes += kQuadsPerVector * Quantized::kQuadRows) {
        const IntVector quads = load_quads(reinterpret_cast<const std::byte*>(codes));
        twice = hn::Add(twice, multiply_pairs(quads, hn::Shuffle2301(quads)));
      }
      std::int32_t term = hn::GetLane(hn::SumOfLanes(kIntTag, twice)) / 2;
      for (; left > 0; --left, codes += Quantized::kQuadRows) term += codes[0] * codes[2] + codes[1] * codes[3];
      row_terms_[row] = term;
    }
  }

  /// Multiplies the rows with the panel that `tiles` names now.
  void multiply() {
    widen_panel();
    Index row = 0;
    for (; row + kRows <= rows_; row += kRows) multiply_tile<kRows>(row);
    for (; row < rows_; ++row) multiply_tile<1>(row);
  }

 private:
  static constexpr int kRows = kPairedTileRows;
  static constexpr int kVectors = kVectorsPerPanel;

  HWY_INLINE static IntVector multiply_pairs(IntVector a, IntVector b) { return {_mm256_madd_epi16(a.raw, b.raw)}; }

  [[nodiscard]] const std::int16_t* codes_of(Index row) const {
    return static_cast<const std::int16_t*>(tiles_.codes) + row * Quantized::kBlockRows;
  }

  void widen_panel() {
    const hn::Repartition<std::int16_t, Tag> halves;
    IntVector terms[kVectors] = {hn::Zero(kIntTag), hn::Zero(kIntTag)};
    const std::byte* line = tiles_.panels;
    for (Index quad = 0, quads = tiles_.quads; quad < quads; ++quad, line += Quantized::kLineBytes) {
      WEIGHTMAP_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const auto codes = hn::BitCast(halves, load_quads(line + v * 4 * kLanes));
        const IntVector even = wide_[quad][v][0] = hn::BitCast(kIntTag, hn::ShiftRight<8>(hn::ShiftLeft<8>(codes)));
        const IntVector odd = wide_[quad][v][1] = hn::BitCast(kIntTag, hn::ShiftRight<8>(codes));
        terms[v] = hn::Sub(terms[v], multiply_pairs(even, odd));
      }
    }
    std::copy_n(terms, kVectors, negated_column_terms_);
    upcoming_ = reinterpret_cast<std::uintptr_t>(line) + Quantized::kLineBytes;
  }

  template <int kTileRows>
  HWY_NOINLINE void multiply_tile(Index first_row) {
    IntVector sums[kTileRows][kVectors];
    WEIGHTMAP_UNROLL
    for (int i = 0; i < kTileRows * kVectors; ++i) {
      sums[i / kVectors][i % kVectors] =
          hn::Sub(negated_column_terms_[i % kVectors], hn::Set(kIntTag, row_terms_[first_row + i / kVectors]));
    }
    const std::int16_t* inputs = codes_of(first_row);
    std::uintptr_t upcoming = upcoming_;
    const Index pace = pace_;
    const auto* const end = wide_ + tiles_.quads;
    for (const auto* weights = wide_; weights < end; ++weights, inputs += Quantized::kQuadRows) {
      __builtin_prefetch(reinterpret_cast<const char*>(upcoming), 0, 2);
      upcoming += pace;
      WEIGHTMAP_UNROLL
      for (int row = 0; row < kTileRows; ++row) {
        const IntVector even = splat_four_bytes(inputs + row * Quantized::kBlockRows);
        const IntVector odd = splat_four_bytes(inputs + row * Quantized::kBlockRows + 2);
        WEIGHTMAP_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          IntVector a, b;  // In assembly for the reason that `add_product` gives.
          asm volatile("vpaddw %3, %6, %1\n\tvpaddw %4, %5, %2\n\tvpmaddwd %2, %1, %1\n\tvpaddd %1, %0, %0"
                       : "+v"(sums[row][v].raw), "=&v"(a.raw), "=&v"(b.raw)
                       : "v"(even.raw), "v"(odd.raw), "v"((*weights)[v][0].raw), "v"((*weights)[v][1].raw));
        }
      }
    }
    upcoming_ = upcoming;
    store_integer_sums(sums, tiles_, first_row);
  }

  IntVector wide_[Quantized::kBlockRows / Quantized::kQuadRows][kVectors][2];  // The even rows, and the odd.
  IntVector negated_column_terms_[kVectors];
  std::int32_t row_terms_[kMostPairedRows];
  const IntegerTiles& tiles_;
  Index rows_;
  Index pace_;                   // The tiles of a panel fetch the next one together, this many bytes at each quad.
  std::uintptr_t upcoming_ = 0;  // It may run past the weights, where a pointer must not.
};
#endif

}  // namespace weightmap::kernels::HWY_NAMESPACE
