// Arithmetic on int values. It throws where 32 bits cannot hold the answer, since the model may have used 64.
#pragma once

#include <cstdint>

#include "runtime/src/planner/narrow.h"
#include "schema/graph_generated.h"

namespace weightmap::executor {

/// Truncates toward zero.
std::int32_t truncate_to_int(float value);

/// For a function that `schema::keeps_ints`.
std::int32_t apply(schema::UnaryFunction function, std::int64_t x);

/// For a function that `schema::takes_ints`.
std::int32_t apply(schema::BinaryFunction function, std::int64_t x, std::int64_t y);
/// The same for longs, which have 64 bits to hold the answer.
std::int64_t apply_to_longs(schema::BinaryFunction function, std::int64_t x, std::int64_t y);

}  // namespace weightmap::executor
