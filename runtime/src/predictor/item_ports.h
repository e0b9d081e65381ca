// Between the caller's arrays and values of strings or longs. Messages here leave the file's name to the caller.
#pragma once

#include <weightmap/array.h>

#include "runtime/src/graph/graph.h"
#include "runtime/src/planner/arena.h"
#include "runtime/src/planner/plan.h"

namespace weightmap::executor {

/// Adds some elements of `array` to the arena, and writes their handles. No text is copied. Throws on a number that
/// the port cannot hold.
void convert_to_items(const schema::Port& port, const ArrayView& array, Range elements, Arena& arena, void* target);

/// Writes the items behind `count` handles in the port's dtype. The text of strings is copied into `text`.
void convert_from_items(const schema::Port& port, Index count, const void* source, const Arena& arena,
                        BlockAllocator& text, std::byte* target);

}  // namespace weightmap::executor
