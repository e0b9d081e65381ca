// Between the caller's arrays and the graph's values. Messages here leave the file's name to the caller.
#pragma once

#include <weightmap/array.h>

#include "runtime/src/graph/graph.h"
#include "runtime/src/planner/plan.h"

namespace weightmap::executor {

/// Throws unless `array` has the port's shape and a real dtype, or strings if the port does. With `any_length`, axis 1
/// is free.
void check_input(const schema::Port& port, const ArrayView& array, bool any_length);

/// Whether the graph can read the array where it is.
bool usable_in_place(const schema::Port& port, const ArrayView& array);

/// Converts some elements of `array` to the port's floats or ints. Throws on one that the port cannot hold.
void convert_input(const schema::Port& port, const ArrayView& array, Range elements, void* target);

/// Converts a value to the port's dtype.
void convert_output(const schema::Port& port, const PlannedValue& value, const void* source, std::byte* target);

}  // namespace weightmap::executor
