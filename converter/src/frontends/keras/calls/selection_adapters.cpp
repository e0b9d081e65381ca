// Adapters for the operators that choose or accumulate cells.
#include <algorithm>
#include <cmath>

#include "converter/src/frontends/keras/calls/adapters.h"
#include "converter/src/operators/einsum.h"
#include "converter/src/operators/indexing.h"

namespace weightmap::converter::lowering::adapt {

KerasTensors top_k(OperatorCall& call) {
  const Value x = call.x();
  const Length count = call.length(call.arguments.take(1, "k")).value_or(1);
  if (!call.arguments.flag(2, "sorted", true) && count != 1) refuse("the order of its unsorted results is not defined");
  call.arguments.ignore("Tk");
  const std::vector<Value> found = lowering::top_k(x, count);
  return {found[0], lowering::cast(found[1], call.dtype(3, "index_type").value_or(DType::i32))};
}

KerasTensors take_along_axis(OperatorCall& call) {
  Value x = call.x();
  const Value ids = lowering::cast(call.value(1, "indices"), DType::i32);
  if (call.arguments.take(2, "axis").is_none()) x = merge_axes(x, 0, x.rank());
  ids.expect_rank(x.rank());
  const std::int64_t axis = x.axis(call.integer(2, "axis", 0));
  const std::int64_t last = x.rank() - 1;
  const Value rows = move_axis(x, axis, last);
  const Value row_ids = move_axis(ids, axis, last);
  Lengths lengths = broadcast(lengths_of(rows, 0, last), lengths_of(row_ids, 0, last));
  for (std::int64_t each = 0; each < last; ++each) {
    if (lengths[each].is_opaque()) lengths[each] = maximum(Length(rows, each), Length(row_ids, each));
  }
  lengths.push_back(Length::rest());
  const Value table = lowering::broadcast_to(rows, lengths);
  return {move_axis(lowering::gather(table, lowering::broadcast_to(row_ids, lengths), last, true, last), last, axis)};
}

KerasTensors running_total(OperatorCall& call, bool product) {
  const Value x = call.x();
  const std::int64_t axis = call.integer(1, "axis", 0);
  return {cumulative(x, axis,
                     {.product = product,
                      .exclusive = call.arguments.flag(2, "exclusive"),
                      .reverse = call.arguments.flag(3, "reverse")})};
}

KerasTensors keras_running_total(OperatorCall& call, bool product) {
  Value x = call.x();
  const DType dtype = call.dtype(2, "dtype").value_or(x.dtype);
  x = lowering::cast(x, dtype);
  if (dtype == DType::boolean) x = lowering::cast(x, DType::i32);
  if (call.arguments.take(1, "axis").is_none()) x = merge_axes(x, 0, x.rank());
  return {cumulative(x, call.integer(1, "axis", 0), {.product = product})};
}

KerasTensors dot_product_attention(OperatorCall& call) {
  const Value query = call.value(0, "query");
  query.expect_rank(4);
  const auto for_each_head = [&](const Value& x) {
    x.expect_rank(4);
    const std::int64_t groups = Length(query, 2).fixed() / std::max<std::int64_t>(Length(x, 2).fixed(), 1);
    return groups > 1 ? repeat_each(x, 2, groups) : x;
  };
  const Value key = for_each_head(call.value(1, "key"));
  const Value value = for_each_head(call.value(2, "value"));
  const double scale = call.number(5, "scale", 1 / std::sqrt(Length(key, -1).fixed()));
  const bool squares = call.quirks.has(keras::quirk::saves_keras_operations) &&
                       call.quirks.has(keras::quirk::attention_operator_squares_scores);
  Value scores =
      lowering::einsum({{"btnh", "bsnh"}, "bnts"}, {squares ? as_float(query) : as_float(query) * scale, key});
  if (squares) scores = lowering::unary(scores, F::square);
  if (const Operand& bias = call.arguments.take(3, "bias"); !bias.is_none()) scores = scores + call.value(bias);
  const Value never = call.graph.scalar(-1e30);
  if (const Operand& mask = call.arguments.take(4, "mask"); !mask.is_none()) {
    scores = select(call.value(mask), scores, never);
  }
  if (call.arguments.flag(6, "is_causal")) {
    scores = select(causal_mask(Length(query, 1), Length(key, 1), call.graph), scores, never);
  }
  call.arguments.ignore("flash_attention");
  return {lowering::einsum({{"bnts", "bsnh"}, "btnh"}, {lowering::softmax(scores, {-1}), value})};
}

}  // namespace weightmap::converter::lowering::adapt
