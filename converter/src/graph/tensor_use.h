#pragma once

#include <cstdint>

namespace weightmap::converter {

/// As `schema::Access`.
enum class TensorAccess : std::uint8_t { whole, sparse, unused };

/// How a graph reads a tensor, which decides how it is stored.
struct TensorUse {
  TensorAccess access = TensorAccess::unused;
  /// Its elements reach a result one by one, and not as terms of a sum in which rounding errors average out.
  bool elementwise = false;
};

}  // namespace weightmap::converter
