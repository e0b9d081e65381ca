#include "converter/src/operators/categories.h"

#include <algorithm>
#include <cmath>

#include "converter/src/graph/derived.h"
#include "converter/src/operators/arithmetic.h"
#include "converter/src/operators/emit.h"
#include "converter/src/operators/item_checks.h"
#include "converter/src/operators/shaping.h"

namespace weightmap::converter::lowering {
namespace {

Value emit_count(const Value& ids, std::int64_t depth, bool binary, const std::optional<Value>& weights) {
  expect_integers(ids);
  if (depth < 1) refuse("it has ", depth, " categories");
  schema::CountT table;
  table.depth = narrow(depth);
  table.binary = binary;
  return emit(table, ids, {id_of(weights)}, DType::f32,
              joined(lengths_of(ids, 0, ids.ragged ? ids.rank() : ids.axis(-1)), {depth}));
}

}  // namespace

Value bucketize(const Value& x, const std::vector<float>& boundaries) {
  const bool has_nan = std::ranges::any_of(boundaries, [](float boundary) { return std::isnan(boundary); });
  if (has_nan || !std::ranges::is_sorted(boundaries)) refuse("its boundaries are not sorted");
  const Value floats = as_float(x);
  if (boundaries.empty()) return full(lengths_of(x), x.graph->scalar(0, DType::i32));
  const Value stored = x.graph->constant(tensor_holding(boundaries, {std::ssize(boundaries)}), "boundaries");
  return emit(schema::BucketizeT(), floats, {stored.id}, DType::i32, lengths_of(x));
}

Value count_ids(const Value& ids, std::int64_t depth, const std::optional<Value>& weights) {
  if (!weights) return emit_count(ids, depth, false, {});
  expect_dense(ids);
  weights->expect_rank(ids.rank());
  for (std::int64_t axis = 0; axis < ids.rank(); ++axis) same_length(ids.shape[axis], weights->shape[axis]);
  return emit_count(ids, depth, false, as_float(*weights));
}

Value multi_hot(const Value& ids, std::int64_t depth) { return emit_count(ids, depth, true, {}); }

}  // namespace weightmap::converter::lowering
