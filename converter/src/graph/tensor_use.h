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
  /// If every reader could take it in 8 bits: the columns of the matrix that the first sees. Otherwise 0.
  std::int64_t matrix_columns = 0;
  /// A reader takes whole rows of that matrix, or multiplies by its transpose.
  bool by_rows = false;
};

}  // namespace weightmap::converter
