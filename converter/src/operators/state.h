// Values that last in a predictor from one run to the next.
#pragma once

#include "converter/src/operators/emit.h"

namespace weightmap::converter::lowering {

/// What the run before wrote to the slot, or else `initial`. A slot is read once, and then written at most once.
inline Value read_state(std::int32_t slot, const Value& initial) {
  schema::ReadStateT table;
  table.slot = slot;
  return emit(table, initial, {}, initial.dtype, lengths_of(initial));
}

inline void write_state(std::int32_t slot, const Value& next) {
  schema::WriteStateT table;
  table.slot = slot;
  emit(table, next, {}, next.dtype, lengths_of(next));
}

}  // namespace weightmap::converter::lowering
