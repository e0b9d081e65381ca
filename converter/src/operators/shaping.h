// Reading shapes, making values of a given shape, and rearranging in several steps.
#pragma once

#include <vector>

#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering {

/// The lengths of `x` as a vector.
Value shape_of(const Value& x, DType dtype = DType::i32);
/// The scalar `element`, repeated.
Value full(const Lengths& lengths, const Value& element);
/// As Python's.
Value range(GraphBuilder& graph, const Length& start, const Length& limit, std::int64_t step);
/// `Length::rest()` leaves its axis as it is.
Value broadcast_to(Value x, Lengths lengths);
/// As NumPy's: the shorter of `repeats` and the shape is extended at the front.
Value tile_aligned(Value x, Lengths repeats);
/// Each cell `count` times in a row.
Value repeat_each(const Value& x, std::int64_t axis, std::int64_t count);
/// Joins along a new axis.
Value stack(const std::vector<Value>& parts, std::int64_t axis);

/// Adds an axis of length 1 at each of `axes`, which count in the result.
Value expand_each(Value x, Integers axes);
/// Drops every axis of length 1.
Value squeeze_all(const Value& x);
Value swap_axes(const Value& x, std::int64_t first, std::int64_t second);

/// These trade squares of `block` by `block` pixels for channels, which come last.
Value depth_to_space(const Value& image, std::int64_t block);
Value space_to_depth(const Value& image, std::int64_t block);

/// Truth values [queries, keys], which hold where the key's position is not after the query's.
Value causal_mask(const Length& queries, const Length& keys, GraphBuilder& graph);

/// Each cell's column less its row, for a matrix of these lengths.
Value diagonal_numbers(GraphBuilder& graph, const Length& rows, const Length& columns);
/// Truth values on a new last axis. An id that is out of range gives none.
Value one_hot(const Value& ids, std::int64_t depth);

}  // namespace weightmap::converter::lowering
