// Loading, storing and comparing vectors. Like every -inl.h file here, a part of target.cpp.
#pragma once

// With a sanitizer's checks in each copy of a loop's body, unrolling would make compiling take minutes.
#if HWY_IS_DEBUG_BUILD
#define WEIGHTMAP_UNROLL
#else
#define WEIGHTMAP_UNROLL _Pragma("GCC unroll 32")
#endif

namespace weightmap::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;
inline constexpr Tag kTag;
inline constexpr Index kLanes = static_cast<Index>(hn::MaxLanes(kTag));
inline constexpr bool kHas32Registers = HWY_ARCH_ARM_A64 || kLanes == 16;
inline constexpr Index kCacheLine = 64;

HWY_INLINE Vector splat(float value) { return hn::Set(kTag, value); }
HWY_INLINE Vector zeros() { return hn::Zero(kTag); }

/// sum += a * b, in the sum's own register and in the order written. In an unrolled loop, GCC otherwise moves the sums
/// about until they spill.
HWY_INLINE void add_product(Vector& sum, Vector a, Vector b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && HWY_COMPILER_GCC_ACTUAL
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

HWY_INLINE Vector load(const float* from) { return hn::LoadU(kTag, from); }

HWY_INLINE Vector load(const BFloat16* from) {
  const hn::Rebind<std::uint16_t, Tag> narrow;
  const hn::RebindToUnsigned<Tag> wide;
  const auto bits = hn::PromoteTo(wide, hn::LoadU(narrow, reinterpret_cast<const std::uint16_t*>(from)));
  return hn::BitCast(kTag, hn::ShiftLeft<16>(bits));
}

HWY_INLINE Vector load(const Float16* from) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 || HWY_ARCH_ARM_A64
  const hn::Rebind<hwy::float16_t, Tag> narrow;
  return hn::PromoteTo(kTag, hn::LoadU(narrow, reinterpret_cast<const hwy::float16_t*>(from)));
#else
  // Highway's emulation turns infinities and NaN into finite numbers.
  float wide[kLanes];
  for (Index lane = 0; lane < kLanes; ++lane) wide[lane] = to_float(from[lane]);
  return load(wide);
#endif
}

// Where masked instructions may fault, part of a vector moves in halves, quarters and so on. A call to memcpy would
// instead spill every vector register of the loop around it, but compiles far sooner under a sanitizer.
template <typename PartTag>
HWY_INLINE hn::Vec<PartTag> load_in_pieces(PartTag tag, const float* from, Index count) {
  if constexpr (hn::MaxLanes(PartTag()) == 1) {
    return hn::Zero(tag);
  } else {
    const hn::Half<PartTag> half_tag;
    constexpr auto kHalf = static_cast<Index>(hn::MaxLanes(half_tag));
    const auto rest = load_in_pieces(half_tag, from + (count & kHalf), count);
    return (count & kHalf) != 0 ? hn::Combine(tag, rest, hn::LoadU(half_tag, from)) : hn::ZeroExtendVector(tag, rest);
  }
}

template <typename PartTag>
HWY_INLINE void store_in_pieces(hn::Vec<PartTag> value, PartTag /*tag*/, float* to, Index count) {
  if constexpr (hn::MaxLanes(PartTag()) > 1) {
    const hn::Half<PartTag> half_tag;
    constexpr auto kHalf = static_cast<Index>(hn::MaxLanes(half_tag));
    auto rest = hn::LowerHalf(half_tag, value);
    if ((count & kHalf) != 0) {
      hn::StoreU(rest, half_tag, to);
      rest = hn::UpperHalf(half_tag, value);
    }
    store_in_pieces(rest, half_tag, to + (count & kHalf), count);
  }
}

/// The first `count` values, at most a vector's worth; the other lanes are 0.
template <typename Element>
HWY_INLINE Vector load_first(const Element* from, Index count) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 && !HWY_MEM_OPS_MIGHT_FAULT
  if constexpr (std::is_same_v<Element, float>) return hn::MaskedLoad(hn::FirstN(kTag, count), kTag, from);
#endif
  if (HWY_LIKELY(count == kLanes)) return load(from);
  if constexpr (std::is_same_v<Element, float> && !HWY_IS_DEBUG_BUILD) return load_in_pieces(kTag, from, count);
  Element padded[kLanes] = {};
  std::memcpy(padded, from, count * sizeof(Element));
  return load(padded);
}

HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, kTag, to); }

HWY_INLINE void store_first(Vector value, float* to, Index count) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3 && !HWY_MEM_OPS_MIGHT_FAULT
  hn::BlendedStore(value, hn::FirstN(kTag, count), kTag, to);
#else
  if (HWY_LIKELY(count == kLanes)) return store(value, to);
  if (!HWY_IS_DEBUG_BUILD) return store_in_pieces(value, kTag, to, count);
  float lanes[kLanes];
  store(value, lanes);
  std::memcpy(to, lanes, count * sizeof(float));
#endif
}

/// Calls `body(start, lanes)` for each vector's worth of `count` values. Whole vectors get a constant `lanes`,
/// so that their partial loads and stores compile to plain ones.
template <typename Body>
HWY_INLINE void for_vectors(Index count, const Body& body) {
  Index start = 0;
  for (; start + kLanes <= count; start += kLanes) body(start, kLanes);
  if (start < count) body(start, count - start);
}

#define WEIGHTMAP_INLINE_LAMBDA HWY_ATTR __attribute__((always_inline))

// These three keep a NaN in `x`. The x86 instructions return their second operand if either is NaN.
HWY_INLINE Vector at_least(Vector x, Vector bound) {
  return HWY_ARCH_X86 ? hn::Max(bound, x) : hn::IfThenElse(hn::Lt(x, bound), bound, x);
}
HWY_INLINE Vector at_most(Vector x, Vector bound) {
  return HWY_ARCH_X86 ? hn::Min(bound, x) : hn::IfThenElse(hn::Gt(x, bound), bound, x);
}
HWY_INLINE Vector clamp(Vector x, Vector lowest, Vector highest) { return at_most(at_least(x, lowest), highest); }

/// `result`, or NaN where `x` is.
HWY_INLINE Vector keep_nan(Vector x, Vector result) { return hn::IfThenElse(hn::Eq(x, x), result, x); }

/// NaN if either is.
HWY_INLINE Vector larger(Vector a, Vector b) { return keep_nan(b, at_least(a, b)); }
HWY_INLINE Vector smaller(Vector a, Vector b) { return keep_nan(b, at_most(a, b)); }

HWY_INLINE float sum_of(Vector value) { return hn::GetLane(hn::SumOfLanes(kTag, value)); }

/// Calls `body` with a pointer of the weights' element type. Quantized ones have none: see quantized-inl.h.
template <typename Body>
HWY_INLINE void with_elements(const Weights& weights, const Body& body) {
  switch (weights.encoding) {
    case Encoding::f32:
      return body(static_cast<const float*>(weights.data));
    case Encoding::f16:
      return body(static_cast<const Float16*>(weights.data));
    case Encoding::bf16:
      return body(static_cast<const BFloat16*>(weights.data));
    case Encoding::int8:
      return;
  }
}

}  // namespace weightmap::kernels::HWY_NAMESPACE
