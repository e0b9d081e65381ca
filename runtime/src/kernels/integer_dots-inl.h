// The ways to multiply quads of 8-bit weights with quads of 8-bit inputs. All are exact, so they give the same sums.
//
// Each has the type in which it wants the inputs' codes, the code of the lowest input, and the tile that suits it.
// `add` adds a quad of every row to a tile's sums; `weights(v)` is the address for vector v.
#pragma once

#include "runtime/src/kernels/quantized-inl.h"

namespace weightmap::kernels::HWY_NAMESPACE {

HWY_INLINE IntVector splat_four_bytes(const void* from) {
  float bytes = 0;  // Some processors broadcast a float without their vector units, but not an integer.
  std::memcpy(&bytes, from, sizeof bytes);
  Vector all = splat(bytes);
#if HWY_ARCH_X86
  asm("" : "+v"(all.raw));
#endif
  return hn::BitCast(kIntTag, all);
}

#if HWY_ARCH_X86
/// The instruction that multiplies bytes would saturate, so this widens them to 16 bits, the even rows and then the
/// odd.
struct PlainDot {
  using Code = std::int16_t;
  static constexpr int kLowestCode = 0;
  static constexpr int kRows = kLanes == 4 ? 2 : 6;
  static constexpr int kPanels = kHas32Registers ? 3 : 1;

  HWY_INLINE static void store_codes(IntVector codes, Code* to) {
    static constexpr std::int32_t kEvenFirst[16] = {0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15};
    const hn::Rebind<Code, Tag> narrow;
    hn::StoreU(hn::DemoteTo(narrow, hn::TableLookupLanes(codes, hn::SetTableIndices(kIntTag, kEvenFirst))), narrow, to);
  }

  template <int kTileRows, int kVectors, typename Address>
  HWY_INLINE static void add(IntVector (&sums)[kTileRows][kVectors], const Address& weights, const Code* inputs) {
    const hn::Repartition<std::int16_t, Tag> halves;
    WEIGHTMAP_UNROLL
    for (int odd = 0; odd < 2; ++odd) {
      IntVector pairs[kVectors];
      WEIGHTMAP_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        // Read a byte earlier, the even rows are the high halves. That byte exists, since the scales come first.
        pairs[v] = hn::BitCast(kIntTag, hn::ShiftRight<8>(hn::BitCast(halves, load_quads(weights(v) - 1 + odd))));
      }
      WEIGHTMAP_UNROLL
      for (int row = 0; row < kTileRows; ++row) {
        const IntVector input = splat_four_bytes(inputs + row * Quantized::kBlockRows + 2 * odd);
        WEIGHTMAP_UNROLL
        for (int v = 0; v < kVectors; ++v) add_pairs(sums[row][v], input, pairs[v]);
      }
    }
  }

 private:
  HWY_INLINE static void add_pairs(IntVector& sum, IntVector a, IntVector b) {
#if HWY_TARGET <= HWY_AVX2
    IntVector products;  // In assembly for the reason that `add_product` gives.
    asm volatile("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
                 : "+v"(sum.raw), "=&v"(products.raw)
                 : "v"(a.raw), "v"(b.raw));
#else
    sum = hn::Add(sum, IntVector{_mm_madd_epi16(a.raw, b.raw)});
#endif
  }
};
#else
struct PlainDot {
  using Code = std::int32_t;
  static constexpr int kLowestCode = 0;
  static constexpr int kRows = 4;
  static constexpr int kPanels = 1;

  HWY_INLINE static void store_codes(IntVector codes, Code* to) { hn::StoreU(codes, kIntTag, to); }

  template <int kTileRows, int kVectors, typename Address>
  HWY_INLINE static void add(IntVector (&sums)[kTileRows][kVectors], const Address& weights, const Code* inputs) {
    WEIGHTMAP_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const IntVector quads = load_quads(weights(v));
      WEIGHTMAP_UNROLL
      for (int k = 0; k < 4; ++k) {
        const IntVector codes = hn::ShiftRight<24>(hn::ShiftLeftSame(quads, 24 - 8 * k));
        WEIGHTMAP_UNROLL
        for (int row = 0; row < kTileRows; ++row) {
          sums[row][v] =
              hn::Add(sums[row][v], hn::Mul(codes, hn::Set(kIntTag, inputs[row * Quantized::kBlockRows + k])));
        }
      }
    }
  }
};
#endif

#if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || HWY_ARCH_ARM_A64
#define WEIGHTMAP_HAS_NATIVE_DOT
/// VNNI, or Arm's dot product. As assembly, it needs no further compilation of every kernel; dispatch.cpp asks the CPU.
struct NativeDot {
  using Code = std::conditional_t<HWY_ARCH_X86, std::uint8_t, std::int8_t>;
  static constexpr int kLowestCode = HWY_ARCH_X86 ? 0 : -128;
  static constexpr int kRows = kLanes == 4 ? 5 : 6;
  static constexpr int kPanels = kLanes == 16 ? 4 : 1;

  HWY_INLINE static void store_codes(IntVector codes, Code* to) {
    const hn::Rebind<Code, Tag> narrow;
    hn::StoreU(hn::DemoteTo(narrow, codes), narrow, to);
  }

  template <int kTileRows, int kVectors, typename Address>
  HWY_INLINE static void add(IntVector (&sums)[kTileRows][kVectors], const Address& weights, const Code* inputs) {
    IntVector quads[kVectors];
    WEIGHTMAP_UNROLL
    for (int v = 0; v < kVectors; ++v) quads[v] = load_quads(weights(v));
    WEIGHTMAP_UNROLL
    for (int row = 0; row < kTileRows; ++row) {
      const IntVector input = splat_four_bytes(inputs + row * Quantized::kBlockRows);
      WEIGHTMAP_UNROLL
      for (int v = 0; v < kVectors; ++v) add_quads(sums[row][v], input, quads[v]);
    }
  }

 private:
  HWY_INLINE static void add_quads(IntVector& sum, IntVector inputs, IntVector weights) {
#if HWY_ARCH_ARM_A64
    asm volatile(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
                 : "+w"(sum.raw)
                 : "w"(inputs.raw), "w"(weights.raw));
#elif HWY_TARGET == HWY_AVX2
    asm volatile("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(inputs.raw), "x"(weights.raw));
#else
    asm volatile("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(inputs.raw), "v"(weights.raw));
#endif
  }
};
#endif

}  // namespace weightmap::kernels::HWY_NAMESPACE
