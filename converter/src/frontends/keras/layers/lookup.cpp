#include "converter/src/frontends/keras/layers/lookup.h"

#include "converter/src/graph/refusal.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/layout.h"

namespace weightmap::converter::lowering {

Value look_up(keras::Quirks& quirks, const Value& table, const Value& ids, std::int64_t axis) {
  if (!quirks.has(keras::quirk::lookup_clips_ids)) {
    return gather(table, ids, axis, quirks.has(keras::quirk::lookup_wraps_negative_ids));
  }
  if (table.length(axis) == kUnknown) refuse("it clips ids to an axis of unknown length");
  const Value whole = cast(ids, DType::i32);
  const Value from_first = binary(BinaryFunction::maximum, whole, ids.graph->scalar(0, DType::i32));
  const Value last = ids.graph->scalar(static_cast<double>(table.length(axis) - 1), DType::i32);
  return gather(table, binary(BinaryFunction::minimum, from_first, last), axis, false);
}

}  // namespace weightmap::converter::lowering
