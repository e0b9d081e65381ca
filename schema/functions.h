// What the members of graph.fbs's enums are like. Members are only ever appended, so their order means nothing:
// each question is a switch without a default, which stops the build until a new member has its answer.
#pragma once

#include <cstdint>
#include <limits>

#include "schema/graph_generated.h"

namespace weightmap::schema {

/// The first graph version of something that this release does not know.
inline constexpr std::uint32_t kUnknownVersion = std::numeric_limits<std::uint32_t>::max();

struct UnaryTraits {
  std::uint32_t first_version = 1;
  bool keeps_ints = false;
};

constexpr UnaryTraits traits_of(UnaryFunction function) {
  using F = UnaryFunction;
  // clang-format off
  switch (function) {
    case F::identity: case F::clip: case F::leaky_relu: case F::elu: case F::sigmoid: case F::hard_sigmoid:
    case F::hard_silu: case F::silu: case F::tanh: case F::softplus: case F::softsign: case F::mish:
    case F::log_sigmoid: case F::gelu: case F::gelu_tanh: case F::exp: case F::expm1: case F::log: case F::log1p:
    case F::sqrt: case F::rsqrt: case F::reciprocal: case F::erf: case F::sin: case F::cos: case F::floor: case F::ceil:
    case F::round: case F::fill:
      return {};
    case F::negate: case F::abs: case F::square: case F::sign:
      return {.keeps_ints = true};
    case F::erfc: case F::tan: case F::atan: case F::asin: case F::acos: case F::sinh: case F::cosh: case F::asinh:
    case F::acosh: case F::atanh:
      return {.first_version = 2};
  }
  // clang-format on
  return {.first_version = kUnknownVersion};
}

struct BinaryTraits {
  std::uint32_t first_version = 1;
  bool takes_ints = true;
  bool is_comparison = false;
};

constexpr BinaryTraits traits_of(BinaryFunction function) {
  using F = BinaryFunction;
  // clang-format off
  switch (function) {
    case F::add: case F::subtract: case F::multiply: case F::minimum: case F::maximum: case F::squared_difference:
    case F::floor_divide: case F::modulo:
      return {};
    case F::divide: case F::power:
      return {.takes_ints = false};
    case F::equal: case F::not_equal: case F::less: case F::less_equal: case F::greater: case F::greater_equal:
      return {.is_comparison = true};
    case F::atan2:
      return {.first_version = 2, .takes_ints = false};
    case F::truncate_divide: case F::truncate_modulo: case F::integer_power:
      return {.first_version = 2};
  }
  // clang-format on
  return {.first_version = kUnknownVersion};
}

struct ReduceTraits {
  std::uint32_t first_version = 1;
  bool gives_positions = false;
};

constexpr ReduceTraits traits_of(ReduceFunction function) {
  using F = ReduceFunction;
  // clang-format off
  switch (function) {
    case F::sum: case F::mean: case F::maximum: case F::minimum: case F::product:
      return {};
    case F::argmax: case F::argmin:
      return {.gives_positions = true};
  }
  // clang-format on
  return {.first_version = kUnknownVersion};
}

/// Whether it takes an int and gives an int.
constexpr bool keeps_ints(UnaryFunction function) { return traits_of(function).keeps_ints; }
constexpr bool takes_ints(BinaryFunction function) { return traits_of(function).takes_ints; }
/// Whether it gives truth values.
constexpr bool is_comparison(BinaryFunction function) { return traits_of(function).is_comparison; }
/// Whether it gives an int position along one axis, rather than a value.
constexpr bool gives_positions(ReduceFunction function) { return traits_of(function).gives_positions; }

}  // namespace weightmap::schema
